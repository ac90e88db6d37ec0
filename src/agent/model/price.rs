//! What a request costs.

use genai::chat::Usage as Counted;

use crate::config::{ModelConfig, Price, Provider};
use crate::domain::plan::{Money, Usage};

/// Writing to the provider's cache costs this much more than plain input.
const CACHE_WRITE_FACTOR: f64 = 1.25;

/// An id, then US dollars for a million tokens of input, cached input and output, at the base tier.
/// The figures are those of pydantic's `genai-prices` 0.4.2.
type Row = (&'static str, f64, f64, f64);

const ANTHROPIC: &[Row] = &[
    ("claude-fable-5-2", 8.0, 0.2, 40.0),
    ("claude-mythos-5-2", 8.0, 0.2, 40.0),
    ("claude-opus-5-6", 4.0, 0.2, 20.0),
    ("claude-opus-5-5", 4.0, 0.2, 20.0),
    ("claude-opus-5", 5.0, 0.5, 25.0),
    ("claude-opus-4-8", 5.0, 0.5, 25.0),
    ("claude-opus-4-7", 5.0, 0.5, 25.0),
    ("claude-opus-4-6", 5.0, 0.5, 25.0),
    ("claude-opus-4-5", 5.0, 0.5, 25.0),
    ("claude-sonnet-5-6", 2.0, 0.1, 10.0),
    ("claude-sonnet-5-5", 2.0, 0.1, 10.0),
    ("claude-sonnet-5", 2.0, 0.2, 10.0),
    ("claude-sonnet-4-6", 3.0, 0.3, 15.0),
    ("claude-sonnet-4-5", 3.0, 0.3, 15.0),
    ("claude-haiku-5-5", 0.1, 0.01, 0.5),
    ("claude-haiku-4-5", 1.0, 0.1, 5.0),
];

const GEMINI: &[Row] = &[
    ("gemini-4-argon", 4.0, 0.2, 20.0),
    ("gemini-4-carbon", 4.0, 0.2, 20.0),
    ("gemini-4-neon", 3.0, 0.15, 15.0),
    ("gemini-4-hydrogen", 1.5, 0.075, 7.5),
    ("gemini-3.8-flash", 1.5, 0.15, 7.5),
    ("gemini-3.5-flash", 1.5, 0.15, 9.0),
    ("gemini-3.5-flash-lite", 0.3, 0.03, 2.5),
    ("gemini-3.1-pro-preview", 2.0, 0.2, 12.0),
];

const OPENAI: &[Row] = &[
    ("gpt-6.3-astra", 8.0, 0.4, 40.0),
    ("gpt-6.2-astra", 8.0, 0.4, 40.0),
    ("gpt-6.2-sol", 2.0, 0.1, 10.0),
    ("gpt-6.1-sol", 2.0, 0.1, 10.0),
    ("gpt-6.1-terra", 1.0, 0.05, 5.0),
    ("gpt-6-luna", 0.1, 0.01, 0.5),
    ("gpt-5.6-sol", 5.0, 0.5, 30.0),
    ("gpt-5.6-terra", 2.0, 0.2, 12.0),
    ("gpt-5.6-luna", 0.2, 0.02, 1.2),
    ("gpt-5.5", 5.0, 0.5, 30.0),
    ("gpt-5.4", 2.5, 0.25, 15.0),
    ("gpt-5.4-mini", 0.75, 0.075, 4.5),
    ("gpt-5", 1.25, 0.125, 10.0),
    ("gpt-5-mini", 0.25, 0.025, 2.0),
    ("gpt-4.1", 2.0, 0.5, 8.0),
    ("gpt-4.1-mini", 0.4, 0.1, 1.6),
    ("gpt-4o", 2.5, 1.25, 10.0),
    ("gpt-4o-mini", 0.15, 0.075, 0.6),
];

struct Rates {
    price: Price,
    cached_input: f64,
}

/// The configured price, else the listed one. A model with neither is capped by tokens.
pub fn price_of(model: &ModelConfig) -> Option<Price> {
    rates_of(model).map(|rates| rates.price)
}

fn rates_of(model: &ModelConfig) -> Option<Rates> {
    if let Some(price) = model.price {
        return Some(Rates { price, cached_input: price.input });
    }
    let rows = match model.provider {
        Provider::Anthropic => ANTHROPIC,
        Provider::Openai => OPENAI,
        Provider::Gemini => GEMINI,
        Provider::OpenaiCompatible | Provider::Ollama => return None,
    };
    let &(_, input, cached_input, output) = rows.iter().find(|row| is_release_of(row.0, &model.id))?;
    Some(Rates { price: Price { input, output }, cached_input })
}

/// The listed id itself, or it with a date: `-20260514` or `-2026-05-14`.
fn is_release_of(listed: &str, id: &str) -> bool {
    let is_date =
        |rest: &str| rest.starts_with("-20") && rest.bytes().filter(u8::is_ascii_digit).count() == 8;
    id.strip_prefix(listed).is_some_and(|rest| rest.is_empty() || is_date(rest))
}

/// A count that the server left out is estimated from the bytes, so that a cap still binds.
pub(super) fn charge(
    model: &ModelConfig,
    counted: Counted,
    sent_bytes: usize,
    received_bytes: usize,
) -> Usage {
    let count = |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).filter(|&n| n > 0);
    let estimate = |bytes: usize| bytes.div_ceil(4) as u64;
    let input = count(counted.prompt_tokens).unwrap_or(estimate(sent_bytes));
    let output = count(counted.completion_tokens).unwrap_or(estimate(received_bytes));
    let details = counted.prompt_tokens_details.unwrap_or_default();
    let read = count(details.cached_tokens).unwrap_or(0);
    let written = count(details.cache_creation_tokens).unwrap_or(0);
    // Dollars for a million tokens are millionths of a dollar for one.
    let cost = rates_of(model).map_or(0.0, |Rates { price, cached_input }| {
        input.saturating_sub(read + written) as f64 * price.input
            + read as f64 * cached_input
            + written as f64 * price.input * CACHE_WRITE_FACTOR
            + output as f64 * price.output
    });
    Usage { tokens: input + output, cost: Money(cost.ceil() as u64) }
}
