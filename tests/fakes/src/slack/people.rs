//! What people do, as the messages and payloads that Slack's clients make of it.

use serde_json::{Value, json};

use super::BOT_USER;
use super::workspace::{Workspace, dm_channel, is_direct, items, merge, split, text, user_id};
use crate::{Place, Said, Say, User};

impl Workspace {
    /// Slack has no replies as such. A reply goes into the message's thread, and unless it answers the root
    /// it shares the message there.
    pub fn say(&mut self, user: User, place: &Place, say: Say) -> Said {
        self.profile(user);
        let (mut place, mut words, mut attachments) = (place.clone(), typed(&say.text), Vec::new());
        if let Some(answered) = say.reply_to.and_then(|id| self.message(&id)) {
            place = answered.thread();
            if answered.parent().is_some() {
                attachments.push(self.shared(&answered.channel, &answered.json));
            }
        }
        if let Some(author) = say.forwarded_from {
            self.profile(author);
            let original = json!({ "user": user_id(author), "ts": self.next_ts(), "text": words });
            attachments.push(self.shared("C0ELSEWHERE", &original));
            words = String::new();
        }
        if let Some(other) = say.mentions {
            self.profile(other);
            words = format!("<@{}> {words}", user_id(other));
        }
        if say.mentions_bot {
            words = format!("<@{BOT_USER}> {words}");
        }

        let mut message = json!({ "user": user_id(user), "text": words.trim_end() });
        if user.is_bot {
            let bot = format!("B{}", user.number);
            merge(&mut message, json!({ "bot_id": bot, "bot_profile": { "id": bot, "name": user.name } }));
        }
        if !attachments.is_empty() {
            message["attachments"] = attachments.into();
        }
        if !say.files.is_empty() {
            let ids: Vec<_> =
                say.files.iter().map(|file| self.store_file(file.clone(), file.bytes.len())).collect();
            let files: Vec<_> = ids.iter().map(|id| self.file_json(id)).collect();
            merge(&mut message, json!({ "subtype": "file_share", "files": files }));
        }
        let id = self.add(&place, message);
        let opens_thread = matches!(split(&place.0), (channel, None) if !is_direct(channel));
        Said { thread: if opens_thread { Place(id.clone()) } else { place }, id }
    }

    /// Keeps the mention of the bot, if there was one.
    pub fn edit(&mut self, id: &str, words: &str) {
        let (ts, mention) = (self.next_ts(), format!("<@{BOT_USER}> "));
        self.revise(id, |message| {
            let kept = if text(&message["text"]).starts_with(&mention) { mention.as_str() } else { "" };
            let edited = json!({ "user": message["user"], "ts": ts });
            merge(message, json!({ "text": format!("{kept}{}", typed(words)), "edited": edited }));
        });
    }

    pub fn press_stop(&mut self, user: User, thread: &Place) {
        assert!(self.processing.contains(thread), "{thread:?} shows no stop button");
        self.profile(user);
        self.end_streams(|message| message.thread() == *thread);
        let (channel, root) = split(&thread.0);
        let event = json!({
            "type": "agent_session_stopped", "channel": channel, "thread_ts": root, "user": user_id(user),
            "streaming_message_ts": [], "event_ts": self.next_ts(),
        });
        self.emit(event);
    }

    pub fn open_tab(&mut self, user: User, tab: &str) {
        self.profile(user);
        self.homes.remove(&user_id(user));
        self.channels.insert(dm_channel(user));
        self.emit(json!({ "type": "app_home_opened", "user": user_id(user), "channel": dm_channel(user), "tab": tab }));
    }

    pub fn shortcut_payload(&self, id: &str) -> Value {
        let message = self.message(id).expect("a message to hand over");
        json!({
            "type": "message_action", "callback_id": "send_to_threadgate", "message": message.json,
            "channel": { "id": message.channel },
        })
    }

    pub fn form_payload(&self, form: &str, words: &str) -> Value {
        let mut view = self.modals.get(form).expect("an open modal").clone();
        let input =
            items(&view["blocks"]).iter().find(|block| block["type"] == "input").expect("an input").clone();
        let value = json!({ "type": "plain_text_input", "value": words });
        view["state"] = json!({ "values": { text(&input["block_id"]): { text(&input["element"]["action_id"]): value } } });
        json!({ "type": "view_submission", "view": view })
    }

    pub fn name_of(&self, user: &str) -> Option<&str> {
        let profile = self.users.get(user)?;
        profile["profile"]["display_name"].as_str().or(profile["name"].as_str())
    }

    fn shared(&self, channel: &str, message: &Value) -> Value {
        json!({
            "id": 1, "is_share": true, "is_msg_unfurl": true, "channel_id": channel, "ts": message["ts"],
            "author_id": message["user"], "author_name": self.name_of(text(&message["user"])), "text": message["text"],
        })
    }
}

/// Escapes what was typed, and makes links of addresses.
fn typed(words: &str) -> String {
    let escaped = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let link = |word: &str| match word.trim_end() {
        url if url.starts_with("https://") || url.starts_with("http://") => {
            format!("<{url}>{}", &word[url.len()..])
        }
        _ => word.to_owned(),
    };
    escaped.split_inclusive(char::is_whitespace).map(link).collect()
}
