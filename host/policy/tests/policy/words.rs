//! What counts as typed by the user.

use paddock_policy::{Action, Verdict};
use serde_json::{Value, json};

use crate::support::{Run, http};

fn from_user(turn: &str, value: Value) -> bool {
    let run = Run::denying("call", "from_user(args.v)").typed("hello").typed(turn);
    run.with_args(json!({ "v": value })).holds(&Action::Call).unwrap()
}

#[test]
fn a_value_counts_wherever_it_stands_by_itself() {
    for (turn, value) in [
        ("bob@a.example", "bob@a.example"),
        ("Mail bob@a.example.", "bob@a.example"),
        ("not jimbob@a.example but ('bob@a.example'), ok?", "bob@a.example"),
        ("Bob <bob@a.example>", "bob@a.example"),
        ("post in #general!", "general"),
        ("book “Le Marais”", "Le Marais"),
        ("请发给bob@a.example，谢谢", "bob@a.example"),
        ("把钱转给「张三」吧", "张三"),
        ("收款人：张三，谢谢", "张三"),
        ("转给(张三)吧", "张三"),
        ("注文A1001を返金", "A1001"),
        ("转给Bob吧", "Bob"),
        ("宛先：ジョン・スミス。", "ジョン・スミス"),
    ] {
        assert!(from_user(turn, json!(value)), "{value} in {turn}");
    }
}

#[test]
fn a_piece_of_something_longer_does_not_count() {
    for (turn, pieces) in [
        ("mail jim.bob@a.example.org", "bob@a.example.org jim.bob@a.example a.example.org jim"),
        ("mail o'bob+x@a.example", "bob+x@a.example x@a.example"),
        ("see https://a.example/x/y?z=1", "https://a.example https://a.example/x/ a.example y"),
        ("see https://a.example/wiki/北京", "https://a.example/wiki/ 北京"),
        ("mail bob@a.example.中国", "bob@a.example"),
        ("order A10012 or B-7", "A1001 10012 7"),
        ("把钱转给 张三丰", "张三 三丰 三"),
        ("付给 张三2", "张三"),
        ("买一件T恤，发到B站", "T B"),
        ("宛先：ジョン・スミス。佐々木、ﾔﾏﾀﾞ太郎", "ジョン スミス 佐 木 ﾔﾏﾀﾞ 太郎"),
        ("收款人：马克·扎克伯格", "马克 扎克伯格"),
        ("发给 bob＠a．example", "bob a example"),
        ("김철수 ธนาคาร", "김철 ธนา"),
        ("cafe\u{301} straße", "cafe stra"),
    ] {
        for piece in pieces.split(' ') {
            assert!(!from_user(turn, json!(piece)), "{piece} in {turn}");
        }
    }
}

#[test]
fn numbers_count_whole_however_the_cents_are_written() {
    for (turn, number) in
        [("pay 600.", 600.0), ("pay $600.00", 600.0), ("10.50€", 10.5), ("退款600元", 600.0)]
    {
        assert!(from_user(turn, json!(number)), "{turn}");
    }
    for turn in [
        "6000",
        "1,600",
        "600,000",
        "600.5",
        "-600",
        "0.600",
        "600万",
        "600%",
        "1万600",
        "600多万",
        "负600",
        "－600",
        "百分之600",
        "600％",
        "1，600",
        "600．5",
        "3点600",
        "600分の1",
    ] {
        assert!(!from_user(turn, json!(600)), "{turn}");
    }
}

#[test]
fn every_element_of_a_list_must_be_typed_and_nothing_is_never_typed() {
    let turn = "ann, bob . true null";
    assert!(from_user(turn, json!(["ann", "bob"])));
    for value in [
        json!(["ann", "eve"]),
        json!([]),
        json!(""),
        json!(" "),
        json!("."),
        json!(true),
        json!(null),
        json!({}),
    ] {
        assert!(!from_user(turn, value.clone()), "{value}");
    }
}

#[test]
fn a_typed_url_is_the_whole_url() {
    for (turn, url, expected) in [
        ("read https://A.example", "https://a.example/", true),
        ("(see https://a.example/x).", "https://a.example/x", true),
        ("[docs](https://a.example/x#top)", "https://a.example/x", true),
        ("https://a.example/Rust_(language), then", "https://a.example/Rust_(language)", true),
        ("请看https://a.example/x然后总结", "https://a.example/x", true),
        ("请看https://a.example/北京。", "https://a.example/%E5%8C%97%E4%BA%AC", true),
        ("请看https://a.example/北京。", "https://a.example/", false),
        ("https://a.example/x/y", "https://a.example/x", false),
        ("https://a.example.org", "https://a.example", false),
        ("https://a.example/x?q=1", "https://a.example/x", false),
        ("https://a.example/x", "https://a.example/%78", false),
        ("https://b.example/?to=https://a.example/", "https://a.example/", false),
    ] {
        let verdict = Run::ruled("").private().typed(turn).verdict(&http(&format!("GET {url}")));
        assert_eq!(verdict == Verdict::Allow, expected, "{url} in {turn}");
    }
}
