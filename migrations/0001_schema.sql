-- Written for PostgreSQL and SQLite alike. Times are milliseconds since 1970, flags are 0 or 1, and
-- structured values are JSON. A table marked as clustered is stored in the order of its key on SQLite.

CREATE TABLE people (
    id BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL
);

CREATE TABLE accounts (
    account TEXT PRIMARY KEY,
    person BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- Whether they could approve when last seen. It only finds their name for a card.
    approves BIGINT NOT NULL
) /* clustered */;
CREATE INDEX accounts_approving ON accounts (account) WHERE approves = 1;

-- Roles given with /access and /pair.
CREATE TABLE grants (
    principal TEXT PRIMARY KEY,
    role TEXT NOT NULL
) /* clustered */;
CREATE INDEX grants_deciding ON grants (principal) WHERE role <> 'member';

CREATE TABLE conversations (
    id BIGINT PRIMARY KEY,
    state TEXT NOT NULL,
    head BIGINT,
    updated_at BIGINT NOT NULL
);

-- Which conversation a thread holds now. In a chat with no threads each speaker has a row; elsewhere
-- the speaker is empty.
CREATE TABLE threads (
    platform TEXT NOT NULL,
    thread TEXT NOT NULL,
    speaker TEXT NOT NULL,
    conversation BIGINT NOT NULL,
    PRIMARY KEY (platform, thread, speaker)
) /* clustered */;

-- Chats whose id has changed, by their access entry of today.
CREATE TABLE renamed_chats (
    place TEXT PRIMARY KEY,
    former_place TEXT NOT NULL,
    former_thread TEXT NOT NULL
) /* clustered */;

CREATE TABLE messages (
    id BIGINT PRIMARY KEY,
    parent BIGINT,
    conversation BIGINT NOT NULL,
    task BIGINT,
    number BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    -- About how many of its bytes a model is shown.
    weight BIGINT NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX messages_of_tasks ON messages (task, number) WHERE task IS NOT NULL;

CREATE TABLE tasks (
    id BIGINT PRIMARY KEY,
    conversation BIGINT NOT NULL,
    platform TEXT NOT NULL,
    thread TEXT NOT NULL,
    is_open BIGINT NOT NULL,
    -- The repository whose own files it is working in.
    occupies TEXT,
    remind_at BIGINT,
    state TEXT NOT NULL
);
CREATE INDEX tasks_by_thread ON tasks (platform, thread, is_open, id);
CREATE UNIQUE INDEX tasks_in_place ON tasks (occupies) WHERE occupies IS NOT NULL;
CREATE INDEX tasks_to_remind ON tasks (remind_at) WHERE remind_at IS NOT NULL;

-- The people who asked for a task, or were asked to decide on it.
CREATE TABLE task_people (
    account TEXT NOT NULL,
    is_open BIGINT NOT NULL,
    task BIGINT NOT NULL,
    PRIMARY KEY (account, is_open, task)
) /* clustered */;

CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    job TEXT NOT NULL,
    -- Raised whenever the run changes hands. A write under an older one is refused.
    epoch BIGINT NOT NULL,
    lease_until BIGINT NOT NULL,
    -- How often it was taken up again since it last finished a step.
    restarts BIGINT NOT NULL,
    cancelled BIGINT NOT NULL
);

-- Every platform event that was applied, so that a repeat is not.
CREATE TABLE inputs (
    event TEXT PRIMARY KEY,
    conversation BIGINT NOT NULL,
    created_at BIGINT NOT NULL
) /* clustered */;

-- Events that could not be applied, kept whole.
CREATE TABLE parked_inputs (
    id BIGINT PRIMARY KEY,
    input TEXT NOT NULL,
    cause TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

-- The latest wanted state of each message that is not yet shown as wanted.
CREATE TABLE outbox (
    id BIGINT PRIMARY KEY,
    position BIGINT NOT NULL,
    version BIGINT NOT NULL,
    letter TEXT NOT NULL
);

-- Our messages as the platforms name them.
CREATE TABLE posts (
    post BIGINT NOT NULL,
    part BIGINT NOT NULL,
    platform TEXT NOT NULL,
    message TEXT NOT NULL,
    about TEXT NOT NULL,
    PRIMARY KEY (post, part)
) /* clustered */;
CREATE INDEX posts_by_message ON posts (platform, message);

CREATE TABLE audit (
    id BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    event TEXT NOT NULL,
    task BIGINT,
    -- All three are null for what the daemon did by itself.
    person BIGINT,
    account TEXT,
    name TEXT,
    detail TEXT NOT NULL
);
CREATE INDEX audit_by_task ON audit (task, id) WHERE task IS NOT NULL;
/* audit is append-only */

-- Notices that must not be repeated before their time.
CREATE TABLE cooldowns (
    name TEXT PRIMARY KEY,
    ends_at BIGINT NOT NULL
) /* clustered */;

-- How far each platform's history has been read.
CREATE TABLE checkpoints (
    platform TEXT PRIMARY KEY,
    through BIGINT NOT NULL
) /* clustered */;
