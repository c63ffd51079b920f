//! The `tool` attribute. Use it through `paddock-sdk`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprLit, FnArg, ItemFn, Lit, Pat, Type};

/// Makes a function a tool, to be listed in `plugin!`.
///
/// Its doc comment and those of its parameters are what the model reads. With `#[tool(read_only)]`
/// the host lets it write no file and send only GET and HEAD, and may run it in parallel with others.
#[proc_macro_attribute]
pub fn tool(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    expand(options.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

struct Parameter {
    name: String,
    description: String,
    ty: Type,
}

fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let read_only = is_read_only(options)?;
    let mut function: ItemFn = syn::parse2(item)?;
    let parameters =
        function.sig.inputs.iter_mut().map(parameter).collect::<syn::Result<Vec<_>>>()?;

    let ItemFn { attrs, vis, sig, .. } = &function;
    let ident = &sig.ident;
    let name = ident.unraw().to_string();
    let description = documentation(attrs);
    if sig.asyncness.is_some() || !sig.generics.params.is_empty() {
        return Err(Error::new_spanned(ident, "a tool can be neither async nor generic"));
    }
    if !name.is_ascii() || name.len() > 64 {
        return Err(Error::new_spanned(ident, "a tool's name is at most 64 ASCII characters"));
    }
    if description.is_empty() {
        return Err(Error::new_spanned(ident, "add a doc comment: the model chooses tools by it"));
    }

    let declared = parameters.iter().map(|Parameter { name, description, ty }| {
        quote_spanned!(ty.span()=> sdk::Parameter::new::<#ty>(#name, #description))
    });
    let taken = parameters.iter().map(|Parameter { name, .. }| quote!(arguments.take(#name)?));
    let output = quote_spanned!(sig.output.span()=> sdk::Returned(returned).output());

    // Types and functions have separate namespaces, so one path in `plugin!` can name both.
    Ok(quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types, reason = "named for its function")]
        #vis enum #ident {}

        const _: () = {
            use ::paddock_sdk::__private::{self as sdk, PlainOutput as _};

            impl sdk::IsTool for #ident {
                const TOOL: sdk::Tool = sdk::Tool {
                    name: #name,
                    description: #description,
                    read_only: #read_only,
                    parameters: &[#(#declared),*],
                    run: |arguments| {
                        let returned = #ident(#(#taken),*);
                        #output
                    },
                };
            }
        };
    })
}

fn is_read_only(options: TokenStream) -> syn::Result<bool> {
    let mut read_only = false;
    let parser = syn::meta::parser(|option| {
        read_only = option.path.is_ident("read_only");
        if read_only { Ok(()) } else { Err(option.error("the only option is `read_only`")) }
    });
    parser.parse2(options)?;
    Ok(read_only)
}

/// Also takes the doc comment off the parameter, where the compiler allows none.
fn parameter(input: &mut FnArg) -> syn::Result<Parameter> {
    let FnArg::Typed(input) = input else {
        return Err(Error::new_spanned(input, "a tool is a free function and takes no `self`"));
    };
    let Pat::Ident(pattern) = &*input.pat else {
        return Err(Error::new_spanned(&input.pat, "give this parameter a plain name"));
    };
    if let Type::Reference(ty) = &*input.ty {
        return Err(Error::new_spanned(ty, "take an owned type, such as `String`"));
    }
    let description = documentation(&input.attrs);
    input.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
    Ok(Parameter { name: pattern.ident.unraw().to_string(), description, ty: (*input.ty).clone() })
}

/// A doc comment with the lines of each paragraph joined, and a line break between paragraphs.
fn documentation(attributes: &[Attribute]) -> String {
    let lines: Vec<String> = attributes.iter().filter_map(doc_line).collect();
    let paragraphs = lines.split(String::is_empty).filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| lines.join(" ")).collect::<Vec<_>>().join("\n")
}

fn doc_line(attribute: &Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok()?;
    match &pair.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) if pair.path.is_ident("doc") => {
            Some(text.value().trim().to_owned())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_a_tool_is_refused_with_the_cure() {
        let cases = [
            ("", "fn f() {}", "add a doc comment"),
            ("readonly", "/** F. */ fn f() {}", "the only option is `read_only`"),
            ("", "/** F. */ async fn f() {}", "neither async nor generic"),
            ("", "/** F. */ fn f<T>(t: T) {}", "neither async nor generic"),
            ("", "/** F. */ fn f(&self) {}", "takes no `self`"),
            ("", "/** F. */ fn f((a, b): (u8, u8)) {}", "plain name"),
            ("", "/** F. */ fn f(a: &str) {}", "owned type"),
            ("", "/** F. */ fn größe() {}", "ASCII"),
        ];
        for (options, item, cure) in cases {
            let error = expand(options.parse().unwrap(), item.parse().unwrap()).unwrap_err();
            assert!(error.to_string().contains(cure), "{item}: {error}");
        }
    }
}
