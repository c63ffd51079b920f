//! Paddock's grants, rules and decisions.
