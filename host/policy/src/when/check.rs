//! One walk over a parsed `when`. It refuses what could never work, notes which values an
//! evaluation will need, and swaps in the operators of [`functions`](super::functions).

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, SelectExpr, operators as op,
};
use regex::Regex;

use super::MAX_DEPTH;
use super::functions::{HAS, MATCHES, TURNS, replacement};
use super::schema::{FUNCTIONS, PAST_CALL, Shape, TYPES, VARIABLES};
use super::sources::RESULTS;
use crate::nearest::hint;
use crate::part::Kind;

/// What an expression looks at.
#[derive(Debug, Default)]
pub(super) struct Uses {
    pub(super) variables: BTreeSet<&'static str>,
    /// Of our own records, by record and field.
    pub(super) fields: BTreeSet<(&'static str, &'static str)>,
    /// Every key that it spells out.
    pub(super) keys: BTreeSet<String>,
    /// Those of `args`.
    pub(super) arguments: BTreeSet<String>,
    /// Those of `run.vars`.
    pub(super) vars: BTreeSet<String>,
}

/// Returns what `expression` uses, and its literal regular expressions.
pub(super) fn check(expression: &mut IdedExpr, action: Kind) -> Result<(Uses, Vec<Regex>), String> {
    let mut checker = Checker {
        action,
        depth: 0,
        locals: Vec::new(),
        uses: Uses::default(),
        regexes: Vec::new(),
    };
    let shape = checker.value(expression)?;
    match shape.noun() {
        Some(noun) if shape != Shape::Bool => Err(format!("it gives {noun}, not true or false")),
        _ => Ok((checker.uses, checker.regexes)),
    }
}

type Checked = Result<Shape, String>;

struct Checker {
    action: Kind,
    depth: u16,
    /// The variables of the enclosing comprehensions, innermost last.
    locals: Vec<(String, Shape)>,
    uses: Uses,
    regexes: Vec<Regex>,
}

impl Checker {
    /// Checks an expression whose whole value is used, so a record needs all its fields.
    fn value(&mut self, expression: &mut IdedExpr) -> Checked {
        let shape = self.walk(expression)?;
        self.use_whole(shape);
        Ok(shape)
    }

    fn use_whole(&mut self, shape: Shape) {
        if let Shape::Record(record, fields) = shape {
            self.uses.fields.extend(fields.iter().map(|(field, _)| (record, *field)));
        }
    }

    fn walk(&mut self, expression: &mut IdedExpr) -> Checked {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!(
                "it is nested more than {MAX_DEPTH} deep; split it into several rules"
            ));
        }
        let shape = match &mut expression.expr {
            Expr::Literal(LiteralValue::Boolean(_)) => Shape::Bool,
            Expr::Literal(LiteralValue::String(_)) => Shape::Text,
            Expr::Literal(LiteralValue::Int(_) | LiteralValue::Double(_)) => Shape::Number,
            Expr::Literal(_) => Shape::Unknown,
            Expr::Ident(name) => self.variable(name)?,
            Expr::Select(SelectExpr { operand, field, test }) => {
                let of = self.walk(operand)?;
                let shape = self.field(of, field)?;
                if *test {
                    let field = node(Expr::Literal(LiteralValue::String(field.clone().into())));
                    expression.expr = Expr::Call(global(HAS, vec![std::mem::take(operand), field]));
                    Shape::Bool
                } else {
                    shape
                }
            }
            Expr::Call(call) if call.func_name == op::INDEX => self.index(call)?,
            Expr::Call(call) if call.func_name.starts_with(char::is_alphabetic) => {
                self.function(call)?
            }
            Expr::Call(call) => self.operator(call)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::List(list) => match self.values(&mut list.elements)?[..] {
                // How `filter` passes an entry of `run.calls` on.
                [only] if only == PAST_CALL => Shape::Calls,
                _ => Shape::Unknown,
            },
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.values([&mut entry.key, &mut entry.value])?;
                    }
                }
                Shape::Map
            }
            Expr::Struct(_) | Expr::Unspecified => return Err("rules have no message types".into()),
        };
        self.depth -= 1;
        Ok(shape)
    }

    fn values<'a>(
        &mut self,
        expressions: impl IntoIterator<Item = &'a mut IdedExpr>,
    ) -> Result<Vec<Shape>, String> {
        expressions.into_iter().map(|expression| self.value(expression)).collect()
    }

    fn variable(&mut self, name: &str) -> Checked {
        if let Some((_, shape)) = self.locals.iter().rfind(|(local, _)| local == name) {
            return Ok(*shape);
        }
        match VARIABLES.iter().find(|(known, ..)| *known == name) {
            Some((name, shape, actions)) if actions.contains(&self.action) => {
                self.uses.variables.insert(name);
                Ok(*shape)
            }
            Some((.., actions)) => {
                let actions: Vec<_> = actions.iter().map(|action| action.name()).collect();
                let (own, others) = (self.action.name(), actions.join("` and `"));
                Err(format!("`{own}` rules have no `{name}`; only `{others}` rules do"))
            }
            None if TYPES.contains(&name) => Ok(Shape::Unknown),
            None => {
                let own = VARIABLES.iter().filter(|(.., actions)| actions.contains(&self.action));
                let locals = self.locals.iter().map(|(local, _)| local.as_str());
                let known =
                    own.map(|(known, ..)| *known).chain(locals.filter(|l| !l.starts_with('@')));
                Err(format!("there is no variable `{name}`; {}", hint(name, known)))
            }
        }
    }

    fn field(&mut self, of: Shape, name: &str) -> Checked {
        self.uses.keys.insert(name.to_owned());
        match of {
            Shape::Record(record, fields) => {
                let (field, shape) =
                    fields.iter().find(|(field, _)| *field == name).ok_or_else(|| {
                        let hint = hint(name, fields.iter().map(|(field, _)| *field));
                        format!("`{record}` has no field `{name}`; {hint}")
                    })?;
                self.uses.fields.insert((record, field));
                Ok(*shape)
            }
            Shape::Args => {
                self.uses.arguments.insert(name.to_owned());
                Ok(Shape::Unknown)
            }
            Shape::Vars => {
                self.uses.vars.insert(name.to_owned());
                Ok(Shape::Text)
            }
            Shape::Headers => Shape::Lower.admits(name).map(|()| Shape::Unknown),
            Shape::Map | Shape::Unknown => Ok(Shape::Unknown),
            other => Err(format!("{} has no field `{name}`", other.noun().unwrap_or_default())),
        }
    }

    fn index(&mut self, call: &mut CallExpr) -> Checked {
        let [container, key] = &mut call.args[..] else { return Ok(Shape::Unknown) };
        let of = self.walk(container)?;
        if let Some(name) = literal_text(key) {
            return self.field(of, name);
        }
        self.use_whole(of);
        self.value(key)?;
        Ok(of.item())
    }

    fn function(&mut self, call: &mut CallExpr) -> Checked {
        let name = call.func_name.as_str();
        let (name, forms, gives) =
            FUNCTIONS.iter().find(|(known, ..)| *known == name).ok_or_else(|| {
                format!(
                    "there is no function `{name}`; {}",
                    hint(name, FUNCTIONS.map(|(known, ..)| known))
                )
            })?;
        let receiver = if call.target.is_some() { "x." } else { "" };
        let form = format!("{receiver}{name}({})", vec!["_"; call.args.len()].join(", "));
        if !forms.contains(&form.as_str()) {
            return Err(format!("`{name}` is called as `{}`", forms.join("` or `")));
        }
        let shapes = self.values(call.target.as_deref_mut().into_iter().chain(&mut call.args))?;
        match (*name, shapes.first(), call.args.last().and_then(literal_text)) {
            ("startsWith", Some(path @ (Shape::GuestPath | Shape::UrlPath)), Some(prefix)) => {
                path.admits(prefix)?;
            }
            ("matches", _, Some(pattern)) => {
                let index = i64::try_from(self.regexes.len()).unwrap_or_default();
                self.regexes.push(Regex::new(pattern).map_err(|error| {
                    let error = error.to_string();
                    let cause =
                        error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    format!("`{pattern}` is not a regular expression: {cause}")
                })?);
                let text =
                    call.target.take().map_or_else(|| call.args.swap_remove(0), |text| *text);
                *call = global(
                    MATCHES,
                    vec![text, node(Expr::Literal(LiteralValue::Int(index.into())))],
                );
            }
            ("sources", ..) => {
                self.uses.variables.insert(RESULTS);
                call.args.push(node(Expr::Ident(RESULTS.to_owned())));
            }
            ("from_user", ..) => {
                self.uses.variables.insert(TURNS);
                call.args.push(node(Expr::Ident(TURNS.to_owned())));
            }
            _ => {}
        }
        Ok(*gives)
    }

    fn operator(&mut self, call: &mut CallExpr) -> Checked {
        let shapes = self.values(&mut call.args)?;
        let shape = match (call.func_name.as_str(), &shapes[..], &call.args[..]) {
            (op::EQUALS | op::NOT_EQUALS, &[left, right], [a, b]) => {
                comparable(left, right)?;
                literal_text(a).map_or(Ok(()), |text| right.admits(text))?;
                literal_text(b).map_or(Ok(()), |text| left.admits(text))?;
                Shape::Bool
            }
            (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, &[left, right], _) => {
                comparable(left, right)?;
                Shape::Bool
            }
            (op::IN, &[_, map @ (Shape::Headers | Shape::Record(..))], [key, _]) => {
                literal_text(key).map(|key| self.field(map, key)).transpose()?;
                Shape::Bool
            }
            (op::IN, &[item, _], [_, IdedExpr { expr: Expr::List(list), .. }]) => {
                list.elements.iter().filter_map(literal_text).try_for_each(|t| item.admits(t))?;
                Shape::Bool
            }
            (
                op::IN
                | op::LOGICAL_AND
                | op::LOGICAL_OR
                | op::LOGICAL_NOT
                | op::NOT_STRICTLY_FALSE,
                ..,
            ) => Shape::Bool,
            (op::ADD, [_, Shape::Calls], _) | (op::CONDITIONAL, [_, Shape::Calls, _], _) => {
                Shape::Calls
            }
            (op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO | op::NEGATE, ..) => {
                Shape::Number
            }
            (op::ADD | op::CONDITIONAL, ..) => Shape::Unknown,
            (other, ..) => return Err(format!("there is no function `{other}`")),
        };
        // The interpreter recognises a macro's own steps, and runs them in linear time.
        let in_macro = matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name.starts_with('@'));
        if let Some(ours) = replacement(&call.func_name).filter(|_| !in_macro) {
            call.func_name = ours;
        }
        Ok(shape)
    }

    fn comprehension(&mut self, fold: &mut ComprehensionExpr) -> Checked {
        let item = self.value(&mut fold.iter_range)?.item();
        self.value(&mut fold.accu_init)?;
        let outer = self.locals.len();
        self.locals.push((fold.accu_var.clone(), Shape::Unknown));
        self.locals.push((fold.iter_var.clone(), item));
        self.values([&mut fold.loop_cond, &mut fold.result])?;
        let step = self.value(&mut fold.loop_step)?;
        self.locals.truncate(outer);
        Ok(step)
    }
}

fn comparable(left: Shape, right: Shape) -> Result<(), String> {
    match (left.noun(), right.noun()) {
        (Some(left), Some(right)) if left != right => Err(format!(
            "it compares {left} with {right}; convert one with `double(…)` or `string(…)`"
        )),
        _ => Ok(()),
    }
}

fn literal_text(expression: &IdedExpr) -> Option<&str> {
    match &expression.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn global(function: &str, args: Vec<IdedExpr>) -> CallExpr {
    CallExpr { func_name: function.to_owned(), target: None, args }
}
