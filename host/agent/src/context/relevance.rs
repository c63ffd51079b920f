//! Ranks a handful of texts against a query, with no index.

use std::collections::{HashMap, HashSet};

use crate::knowledge::{query_terms, terms};

/// Words that share this many first letters count as one, which stands in for stemming.
const STEM: usize = 5;

/// The places of the `texts` that have something to do with `query`, best first.
pub(crate) fn rank(query: &str, texts: impl Iterator<Item = String>) -> Vec<usize> {
    let wanted = stems(query_terms(&query.replace('_', " ")));
    let shared: Vec<Vec<String>> = texts
        .map(|text| stems(terms(&text.replace('_', " "))).intersection(&wanted).cloned().collect())
        .collect();
    let mut spread = HashMap::<&str, usize>::new();
    shared.iter().flatten().for_each(|stem| *spread.entry(stem).or_default() += 1);

    // A rare word counts for more, and a long one for more than a short one. Whole numbers keep
    // the order the same in every process.
    let weight = |stem: &String| stem.len().min(STEM).pow(2) * 1000 / spread[stem.as_str()];
    let scores = shared.iter().map(|stems| stems.iter().map(weight).sum::<usize>());
    let mut ranked: Vec<(usize, usize)> =
        scores.enumerate().filter(|(_, score)| *score > 0).collect();
    ranked.sort_by_key(|(_, score)| std::cmp::Reverse(*score));
    let best = ranked.first().map_or(0, |(_, score)| *score);
    ranked.into_iter().take_while(|(_, score)| score * 3 >= best).map(|(place, _)| place).collect()
}

fn stems(terms: Vec<String>) -> HashSet<String> {
    let stem = |term: String| term.trim_end_matches('s').chars().take(STEM).collect::<String>();
    terms.into_iter().map(stem).filter(|stem| stem.len() > 1).collect()
}

#[cfg(test)]
mod tests {
    use super::rank;

    #[test]
    fn the_text_that_shares_the_telling_words_comes_first_in_either_language() {
        let texts = [
            "get_weather: the weather in a city",
            "refund_order: refunds the order",
            "查询订单的物流",
        ];
        let ranked = |query| rank(query, texts.iter().map(|text| text.to_string()));
        assert_eq!(ranked("Please refund the orders"), [1]);
        assert_eq!(ranked("帮我查一下物流"), [2]);
        assert!(ranked("Hello").is_empty());
    }
}
