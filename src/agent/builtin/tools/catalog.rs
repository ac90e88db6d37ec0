//! What the model is told about each tool. Every request carries these words, so they are few.

use std::sync::LazyLock;

use genai::chat::Tool;
use serde_json::{Map, Value, json};

use self::Kind::{Integer, Text, Texts};

pub static TURN_TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| shared_and(&[PROPOSE]));
pub static BUILD_TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| shared_and(WRITING));

struct Spec {
    name: &'static str,
    about: &'static str,
    required: &'static [Parameter],
    optional: &'static [Parameter],
}

type Parameter = (&'static str, Kind);

enum Kind {
    Text,
    Texts,
    Integer,
}

const PATH: Parameter = ("path", Text);
const REF: Parameter = ("ref", Text);
const OFFSET: Parameter = ("offset", Integer);
const LIMIT: Parameter = ("limit", Integer);

const SHARED: &[Spec] = &[
    Spec {
        name: "read_file",
        about: "Read a file's numbered lines. In every tool, `path` is from the repository's root, `ref` is a \
                branch, tag or commit, and `offset` is the first line to show. The path files:NAME reads a \
                sent file or an artifact.",
        required: &[PATH],
        optional: &[REF, OFFSET, LIMIT],
    },
    Spec {
        name: "list_files",
        about: "List files. `path` is a folder, a glob, or files: for the conversation's.",
        required: &[],
        optional: &[PATH, REF, OFFSET],
    },
    Spec {
        name: "search",
        about: "Find lines by regular expression; (?i) ignores case. `path` is a file, a folder, a glob or \
                files:NAME.",
        required: &[("pattern", Text)],
        optional: &[PATH, REF, OFFSET],
    },
    Spec {
        name: "git_log",
        about: "List commits, newest first.",
        required: &[],
        optional: &[PATH, REF, OFFSET],
    },
    Spec {
        name: "git_diff",
        about: "Show what `ref` changed since `against`. By default, a task's work or the last commit.",
        required: &[],
        optional: &[PATH, REF, ("against", Text), OFFSET],
    },
    Spec {
        name: "git_blame",
        about: "Show who last changed each line.",
        required: &[PATH],
        optional: &[REF, OFFSET, LIMIT],
    },
    Spec {
        name: "ask_user",
        about: "Ask one question, and stop until it is answered.",
        required: &[("question", Text)],
        optional: &[],
    },
    Spec {
        name: "save_artifact",
        about: "Send a text file, such as report.md, to the chat. It does not enter the repository.",
        required: &[("name", Text), ("content", Text)],
        optional: &[],
    },
];

const PROPOSE: Spec = Spec {
    name: "propose",
    about: "Put a plan before a person, ending your turn. Give a short imperative title, and a few concrete \
            steps that can be followed without this chat. `revises` is the id of a proposal to replace, such \
            as T12.",
    required: &[("title", Text), ("steps", Texts)],
    optional: &[
        ("files", Texts),
        ("expected", Text),
        ("tests", Text),
        ("risks", Text),
        ("assumptions", Text),
        ("rollback", Text),
        ("revises", Text),
    ],
};

const WRITING: &[Spec] = &[
    Spec {
        name: "write_file",
        about: "Create a file, with its folders, or replace all of one.",
        required: &[PATH, ("content", Text)],
        optional: &[],
    },
    Spec {
        name: "edit_file",
        about: "Replace `old` with `new`. `old` must occur exactly once; copy it without line numbers.",
        required: &[PATH, ("old", Text), ("new", Text)],
        optional: &[],
    },
    Spec {
        name: "run_command",
        about: "Run a command with sh in the copy's root, and get its exit code and output. Whatever it \
                starts ends with it. Use it to delete and move files too.",
        required: &[("command", Text)],
        optional: &[],
    },
];

fn shared_and(own: &[Spec]) -> Vec<Tool> {
    SHARED.iter().chain(own).map(Spec::tool).collect()
}

impl Spec {
    fn tool(&self) -> Tool {
        let parameters = self.required.iter().chain(self.optional);
        let properties: Map<_, _> =
            parameters.map(|(name, kind)| (name.to_string(), kind.schema())).collect();
        let mut schema = json!({"type": "object", "properties": properties});
        if !self.required.is_empty() {
            schema["required"] = self.required.iter().map(|(name, _)| *name).collect();
        }
        Tool::new(self.name).with_description(self.about).with_schema(schema)
    }
}

impl Kind {
    fn schema(&self) -> Value {
        match self {
            Text => json!({"type": "string"}),
            Texts => json!({"type": "array", "items": {"type": "string"}}),
            Integer => json!({"type": "integer"}),
        }
    }
}
