//! No answer without evidence: citations must be of what the run saw, and quotations in them.

use crate::context::squashed;
use crate::context::tools::INPUT_RESULT;
use crate::prompts::say;
use crate::run::{Call, Purpose, Run};

/// How an answer begins that admits to having no evidence.
const ADMISSION: &str = "NO EVIDENCE";
const QUOTATION_MARKS: [(char, char); 5] =
    [('"', '"'), ('“', '”'), ('「', '」'), ('『', '』'), ('«', '»')];

/// What the model says that it could not find, if `answer` is such an admission.
pub(super) fn admission(answer: &str) -> Option<&str> {
    Some(
        answer
            .trim()
            .strip_prefix(ADMISSION)?
            .trim_start_matches([':', '：', '.'])
            .trim()
            .trim_end_matches('.'),
    )
}

/// Why `answer` does not stand on what `run` saw, in words for the model.
pub(super) fn flaw(run: &Run, answer: &str) -> Option<String> {
    let mut cited = String::new();
    let mut citations = 0;
    let bracketed = spans(answer, '[', ']').chain(spans(answer, '【', '】'));
    for name in bracketed.flat_map(|list| names(run, list)) {
        match source(run, name) {
            Some(text) => (cited, citations) = (cited + &squashed(&text) + "\n", citations + 1),
            None if looks_like_a_citation(name) => {
                return Some(say!("evidence/unseen", source = name));
            }
            None => {}
        }
    }
    if citations == 0 {
        return Some(say!("evidence/uncited"));
    }
    let task = squashed(&run.start.goal.to_string());
    let quoted = QUOTATION_MARKS.into_iter().flat_map(|(open, close)| spans(answer, open, close));
    let set_off =
        answer.lines().filter_map(|line| line.trim_start().strip_prefix('>')?.split('[').next());
    let pieces = quoted
        .chain(set_off)
        .flat_map(|quote| quote.split('…'))
        .flat_map(|piece| piece.split("..."));
    let invented =
        |piece: &&str| ![&cited, &task].iter().any(|text| text.contains(&squashed(piece)));
    pieces
        .into_iter()
        .find(invented)
        .map(|piece| say!("evidence/misquoted", quote = format!("{:.200}", piece.trim())))
}

/// What stands between each `open` and the next `close`.
fn spans(text: &str, open: char, close: char) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (inside, after) = rest.split_once(open)?.1.split_once(close)?;
        rest = after;
        Some(inside)
    })
}

/// The names in one pair of brackets: one source, whatever its name holds, or a list.
fn names<'a>(run: &Run, list: &'a str) -> Vec<&'a str> {
    let name = |text: &'a str| text.split('#').next().unwrap_or(text).trim();
    if source(run, name(list)).is_some() {
        vec![name(list)]
    } else {
        list.split([',', ';', '，']).map(name).collect()
    }
}

/// The text that the run saw under `name`: a result's number, or a file's path.
fn source(run: &Run, name: &str) -> Option<String> {
    let number = result_number(name);
    let named = |call: &&Call| {
        Some(run.result_number(call.id)) == number
            || call.files_read().any(|path| path.as_str() == name)
    };
    let current = |call: &&Call| call.outdated.is_empty() || call.refresh.is_some();
    let results = (run.calls.iter())
        .filter(|call| matches!(call.purpose, None | Some(Purpose::Attachment)))
        .filter(named)
        .filter(current)
        .filter_map(|call| run.newest(call).output());
    let earlier = run.past_results().filter(|result| {
        let mut files = result.source.iter().flat_map(|source| &source.files);
        !result.failed && (Some(result.number) == number || files.any(|it| it.as_str() == name))
    });
    let results = results.chain(earlier.map(|result| result.text.as_str()));
    let passages = run.seen.iter().filter(|passage| passage.path.as_str() == name);
    let passages = passages.flat_map(|passage| [passage.heading.as_str(), passage.text.as_str()]);
    let input = run.start.input.as_deref().filter(|_| number == Some(INPUT_RESULT));
    let texts: Vec<&str> = results.chain(passages).chain(input).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

fn result_number(name: &str) -> Option<usize> {
    name.to_lowercase().strip_prefix("result")?.trim().parse().ok()
}

/// Other brackets, such as `[x]` in a list, are just text.
fn looks_like_a_citation(name: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    result_number(name).is_some()
        || extension.is_some_and(|it| {
            (1..=8).contains(&it.len()) && it.chars().all(|c| c.is_ascii_alphabetic())
        })
}
