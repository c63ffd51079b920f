//! What is the same at every step and yet may be cut: each `AGENTS.md`, the list of skills and the
//! run's input. They take only room that the rest leaves, so none of them can make a run fail.

use std::ops::Range;

use serde_json::json;

use super::relevance::rank;
use super::tools::{self, INPUT_RESULT, LOAD_SKILL};
use super::{Context, escape_tags};
use crate::prompts::say;
use crate::run::{Guidance, OfferedSkill};

/// The most of the budget that the `AGENTS.md` files take together.
const GUIDANCE_SHARE: f64 = 0.2;
/// The most of the budget that the list of skills takes.
const SKILLS_SHARE: f64 = 0.1;
/// While the rest of a request is within this part of the budget, both get their whole shares.
const ROOMY: f64 = 0.4;
/// The characters that each description of a skill is cut to, in turn, until the list fits.
const DESCRIPTION_WIDTHS: [usize; 4] = [usize::MAX, 240, 80, 0];
/// What the definition of one of the host's tools adds to a request, with some to spare.
const HOST_TOOL_TOKENS: usize = 120;
/// The fewest tokens that a text is worth cutting to.
const SMALLEST_CUT: usize = 24;

/// Those parts, as every request of a run has them.
#[derive(Default)]
pub(super) struct Fitted {
    pub guidance: Option<String>,
    /// With it comes the tool that loads a skill.
    pub skills: Option<String>,
    pub input: Option<String>,
    /// Whether the input is cut, and names the tool that reads the rest.
    pub pages_input: bool,
    /// What did not fit whole, in words for the operator.
    pub cuts: Vec<String>,
}

impl Context<'_> {
    pub(super) fn fitted(&self) -> &Fitted {
        self.fitted.get_or_init(|| {
            let start = &self.run.start;
            let guidance = start.surroundings.as_ref().map_or(&[][..], |it| &it.guidance);
            let (skills, mut fitted) = (tools::offered_skills(self.run), Fitted::default());
            if guidance.is_empty() && skills.is_empty() && start.input.is_none() {
                return fitted;
            }
            let spare = self.spare_tokens();
            let for_guidance = self.share(GUIDANCE_SHARE).min(spare / 3);
            let for_skills = self.share(SKILLS_SHARE).min(spare / 6);
            self.fit_guidance(&mut fitted, guidance, for_guidance);
            self.fit_skills(&mut fitted, skills, for_skills);
            if let Some(input) = &start.input {
                let taken = |part: &Option<String>, room: usize| {
                    part.as_ref().map_or(0, |text| room.min(text.len() + HOST_TOOL_TOKENS))
                };
                let taken =
                    taken(&fitted.guidance, for_guidance) + taken(&fitted.skills, for_skills);
                // The other half is for the history.
                self.fit_input(&mut fitted, input, (spare - taken) / 2);
            }
            fitted
        })
    }

    /// What the operator should know of the parts that are cut.
    pub(crate) fn cut_warnings(&self) -> Vec<String> {
        let warning = |cut| format!("{cut}; shorten it, or raise `context.max_context_tokens`");
        self.fitted().cuts.iter().map(warning).collect()
    }

    /// No token is shorter than a byte, which spares most runs the counting.
    fn spare_tokens(&self) -> usize {
        let bytes = self.bare_request().to_string().len();
        let taken = if bytes <= self.share(ROOMY) { bytes } else { self.fixed_tokens() };
        self.budget.saturating_sub(taken)
    }

    /// Short files stay whole, and the rest share what those leave.
    fn fit_guidance(&self, fitted: &mut Fitted, files: &[Guidance], room: usize) {
        if files.is_empty() {
            return;
        }
        let shown = |each: usize| {
            let files = files.iter().map(|Guidance { path, text }| {
                let path = escape_tags(&json!(path).to_string());
                let text = escape_tags(&self.clip(text, each));
                say!("context/guidance-file", path = path, text = text)
            });
            say!("context/guidance", files = files.collect::<Vec<_>>().join("\n"))
        };
        let largest = self.largest_within(room, shown);
        let each = largest.as_ref().map_or(0, |(each, _)| *each);
        let cut = files.iter().filter(|file| !self.fits(&file.text, each));
        fitted.cuts.extend(cut.map(|file| cut_to(&file.path.to_string(), each)));
        fitted.guidance = largest.map(|(_, text)| text);
    }

    /// Descriptions give way first, and then the skills that have least to do with the task.
    fn fit_skills(&self, fitted: &mut Fitted, offered: &[OfferedSkill], room: usize) {
        if offered.is_empty() {
            return;
        }
        let loaded = &self.run.start.briefing.skills;
        let skills: Vec<_> = offered.iter().filter(|it| !loaded.contains(&it.name)).collect();
        let room = room.saturating_sub(HOST_TOOL_TOKENS);
        let fits = |list: &String| self.fits_in_json(list, room);
        let mut whole = DESCRIPTION_WIDTHS.iter().map(|width| skill_list(&skills, *width));
        fitted.skills = whole.find(fits).or_else(|| {
            let words = skills.iter().map(|it| format!("{} {}", it.name, it.description));
            let mut order = rank(&self.run.start.goal.to_string(), words);
            let others: Vec<_> = (0..skills.len()).filter(|it| !order.contains(it)).collect();
            order.extend(others);
            let ranked: Vec<_> = order.into_iter().map(|place| skills[place]).collect();
            let counts = std::iter::successors(Some(ranked.len()), |count| Some(count * 3 / 4));
            let counts = counts.take_while(|count| *count > 0);
            let mut lists = counts.map(|count| (count, skill_list(&ranked[..count], 0)));
            let (count, list) = lists.find(|(_, list)| fits(list)).unzip();
            let (count, all) = (count.unwrap_or(0), offered.len());
            fitted.cuts.push(format!("the list of skills has room for {count} of {all}"));
            list
        });
    }

    fn fit_input(&self, fitted: &mut Fitted, input: &str, room: usize) {
        let shown = |text: &str| say!("context/input", result = INPUT_RESULT, text = text);
        let whole = || shown(&escape_tags(input));
        fitted.input = self.fits(input, room).then(whole).filter(|it| self.fits_in_json(it, room));
        if fitted.input.is_some() {
            return;
        }
        let pages = room >= 2 * HOST_TOOL_TOKENS;
        let marker = |missing: Range<usize>| {
            let marker = if pages {
                tools::pager_marker(INPUT_RESULT, missing)
            } else {
                say!("context/cut-marker", characters = missing.len())
            };
            format!("\n{marker}\n")
        };
        let cut =
            |tokens| shown(&escape_tags(&self.tokenizer().clip_range(input, tokens, &marker)));
        let room = if pages { room - HOST_TOOL_TOKENS } else { room };
        let (tokens, text) = self.largest_within(room, cut).unzip();
        fitted.cuts.push(cut_to("the input", tokens.unwrap_or(0)));
        (fitted.pages_input, fitted.input) = (pages && text.is_some(), text);
    }

    /// The largest number of tokens for which what `shown` makes of it fits `room`, and that text.
    fn largest_within(
        &self,
        room: usize,
        shown: impl Fn(usize) -> String,
    ) -> Option<(usize, String)> {
        let sizes = std::iter::successors(Some(room), |tokens| Some(tokens * 7 / 8));
        let sizes = sizes.take_while(|tokens| *tokens >= SMALLEST_CUT);
        sizes.map(|tokens| (tokens, shown(tokens))).find(|(_, text)| self.fits_in_json(text, room))
    }

    /// The budget counts the body, in which escapes can make a text several times as long.
    fn fits_in_json(&self, text: &str, tokens: usize) -> bool {
        self.fits(&json!(text).to_string(), tokens)
    }
}

/// With no skill left to load, the tool is only for files, and there is nothing to list.
fn skill_list(skills: &[&OfferedSkill], width: usize) -> String {
    let lines = skills.iter().map(|OfferedSkill { name, description, .. }| {
        let description: String = description.chars().take(width).collect();
        if width == 0 { format!("- {name}") } else { format!("- {name}: {description}") }
    });
    let lines = escape_tags(&lines.collect::<Vec<_>>().join("\n"));
    if skills.is_empty() { lines } else { say!("skills/list", tool = LOAD_SKILL, skills = lines) }
}

fn cut_to(what: &str, tokens: usize) -> String {
    match tokens {
        0 => format!("{what} is left out, since the context has no room for it"),
        _ => format!("{what} is cut to {tokens} tokens to fit the context"),
    }
}
