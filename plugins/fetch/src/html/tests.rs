use super::*;

fn page(html: &str, syntax: Syntax, navigation: Navigation) -> Page {
    let url = Url::parse("https://a.example/docs/a.html").unwrap();
    read(html, syntax, &url, navigation).unwrap()
}

fn markdown(html: &str) -> String {
    page(html, Syntax::Html, Navigation::Remove).markdown
}

#[track_caller]
fn assert_each(cases: &[(&str, &str)]) {
    let wrong = cases.iter().map(|(html, expected)| (html, markdown(html), expected));
    let wrong: Vec<_> = wrong.filter(|(_, found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "page, found and expected: {wrong:#?}");
}

#[test]
fn every_cell_stays_in_its_row_and_column() {
    let two = "| a | b |\n| --- | --- |\n";
    for (rows, expected) in [
        ("<tr><td><td>0<tr><td>5", "|  | 0 |\n| 5 |  |"),
        ("<tr><th>row<td>1", "| row | 1 |"),
        ("<tr><td colspan=99>all<tr><td>1<td>2", "| all |  |\n| 1 | 2 |"),
        ("<tr><td rowspan=2>x<td>1<tr><td>2<tr><td>y<td>3", "| x | 1 |\n| x | 2 |\n| y | 3 |"),
        ("<tr><td>1<td rowspan=0>x<tr><td>2<tbody><tr><td>3", "| 1 | x |\n| 2 | x |\n| 3 |  |"),
        ("<tfoot><tr><td>sum<td>3<tbody><tr><td>1<td>2", "| 1 | 2 |\n| sum | 3 |"),
        ("<tr><td>x|y<br>z<td><p>1<p><code>p|q</code>", r"| x\|y<br>z | 1<br>`p\|q` |"),
        ("<tr><td>x<td><table><tr><td>1<td>2</table>", r"| x | \| 1 \| 2 \|<br>\| --- \| --- \| |"),
    ] {
        assert_eq!(
            markdown(&format!("<table><tr><th>a<th>b{rows}</table>")),
            two.to_owned() + expected
        );
    }
    assert_eq!(
        markdown("<table><caption>Sizes</caption><tr><td>a<td>b<tr><td>1<td>2</table>after"),
        format!("Sizes\n\n{two}| 1 | 2 |\n\nafter")
    );
}

#[test]
fn a_layout_table_gives_its_content_as_blocks() {
    assert_each(&[
        ("<table><tr><td>one<tr><td>two</table>", "one\n\ntwo"),
        ("<table role=presentation><tr><td>one<td>two</table>", "one\n\ntwo"),
        (
            "<table><tr><td>side<td><h1>T</h1><table><tr><td>a<td>b<tr><td>1<td>2</table></table>",
            "side\n\n# T\n\n| a | b |\n| --- | --- |\n| 1 | 2 |",
        ),
        ("<table><tr><td class=linenos><pre>1</pre><td><pre>go()</pre></table>", "```\ngo()\n```"),
    ]);
}

#[test]
fn links_and_images_are_absolute() {
    assert_each(&[
        (
            "<a href='next.html?a=1&amp;b_c=2'>n</a>",
            "[n](https://a.example/docs/next.html?a=1&b_c=2)",
        ),
        ("a<a href=' //b.example/x y) '> n </a>b", "a [n](https://b.example/x%20y%29) b"),
        ("<a href='#top'>up</a>", "[up](https://a.example/docs/a.html#top)"),
        ("<base target=_top><base href='/v2/'><a href=b>n</a>", "[n](https://a.example/v2/b)"),
        ("<a href=/b><h2>Card</h2><p>text</p></a>", "## [Card](https://a.example/b)\n\ntext"),
        ("<code><a href=/b>Vec</a>&lt;T></code>", "[Vec](https://a.example/b)<T>"),
        (
            "<a href='javascript:go()'>go</a> <a href=mailto:a@b.example>m</a>",
            "go [m](mailto:a@b.example)",
        ),
        ("<h2><a href=#t>T</a><a href=#t>¶</a></h2>", "## T"),
        ("<img src=../c.png alt=Chart><img src=d.png alt=''>", "![Chart](https://a.example/c.png)"),
        ("<img src='DATA:image/png;base64,QUJD' alt=Chart>", "Chart"),
        ("<img src='data:,' data-src=/c.png>", "![](https://a.example/c.png)"),
    ]);
}

#[test]
fn code_keeps_its_language_and_every_character() {
    assert_each(&[
        (
            "<pre><code class='x language-py'>if a_b:\n\t<b>p</b>('\\n\\_')\n\n\n  &lt;x&gt;\n</code></pre>",
            "```py\nif a_b:\n\tp('\\n\\_')\n\n\n  <x>\n```",
        ),
        ("<pre>```\n<a href=b>a</a><br>```</pre>", "````\n```\na\n```\n````"),
        ("<div class=highlight-c><div><pre><div>a</div><div> b</div></pre>", "```c\na\n b\n```"),
        ("<pre class='sourceCode r'>x<button>Copy</button></pre>", "```r\nx\n```"),
        ("<b><pre>x</pre></b>", "```\nx\n```"),
        ("Use <code>`a\\*`</code> now", "Use `` `a\\*` `` now"),
    ]);
}

#[test]
fn lists_keep_their_nesting_and_numbers() {
    assert_each(&[
        ("<ul><li>a<ol start=3><li>b<li>c</ol><li>d</ul>", "- a\n  3. b\n  4. c\n- d"),
        ("<ul><li>a</li><ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
        ("<ol><li>Run<pre>a\n b</pre></ol>", "1. Run\n\n   ```\n   a\n    b\n   ```"),
        ("<ul><li><input type=checkbox checked> done</ul>", "- [x] done"),
    ]);
}

#[test]
fn words_read_as_the_page_shows_them() {
    assert_each(&[
        (r"$5 &amp; max_size [1] C:\_a 2 * 3 Vec&lt;T>", r"$5 & max_size [1] C:\_a 2 * 3 Vec<T>"),
        ("<p># no heading<p>``` no fence", "\\# no heading\n\n\\`\\`\\` no fence"),
        ("10<sup>6</sup> <s>9</s><b> 7 </b>left", "10^6 ~~9~~ **7** left"),
        ("<span>a<br></span>b", "a  \nb"),
        (r"<math><mi>π</mi><annotation>\pi</annotation></math>", r"$\pi$"),
    ]);
}

#[test]
fn navigation_scripts_and_hidden_text_are_removed() {
    for junk in [
        "<nav>x</nav><div role=navigation>x</div><footer>x</footer><a class=skip-link>x</a>",
        "<aside><a href=/>x</a></aside><aside>x</aside><article></article>",
        "<header><a href=/>x</a></header><ul class=main-menu><li><a href=/>x</a></ul>",
        "<script>x</script><style>x</style><noscript>x</noscript><svg><title>x</title></svg>",
        "<template>x</template><!--x--><button>x</button><div id=cookie-banner>x</div>",
        "<p hidden>x<p aria-hidden=true>x<p style='color:red; DISPLAY: none !important'>x</p>",
    ] {
        assert_eq!(markdown(&format!("{junk}<p>Open.</p>{junk}")), "Open.", "{junk}");
    }
    let kept = page("<nav>Home</nav><p hidden>x<p>Open.", Syntax::Html, Navigation::Keep);
    assert_eq!(kept.markdown, "Home\n\nOpen.");
}

#[test]
fn the_content_of_an_unusual_page_is_kept() {
    assert_each(&[
        ("Hi", "Hi"),
        ("<p>Mix.</p><aside>Wear gloves.</aside>", "Mix.\n\nWear gloves."),
        (
            "Found<ul><li><header><a href=/b>B</a></header></ul>",
            "Found\n\n- [B](https://a.example/b)",
        ),
        ("Top<div class=has-sidebar><a href=/b>B</a></div>", "Top\n\n[B](https://a.example/b)"),
        ("<h1>Index</h1><nav><a href=/b>B</a></nav>", "# Index\n\n[B](https://a.example/b)"),
        ("<header><h1>Shop</h1></header><div class=menu>Soup 4</div>", "# Shop\n\nSoup 4"),
        (
            "<article><header>By A</header>text<aside>Note</aside><footer>1.</footer>",
            "By A\n\ntext\n\nNote\n\n1.",
        ),
        ("<p>Top<nav>Home<main>text</main>", "Top\n\nHome\n\ntext"),
        ("<body class=nav style='display:none'><form>text</form>", "text"),
        ("<div hidden id=S:0>text</div>", "text"),
        ("<div id=app></div><noscript>text</noscript>", "text"),
        (
            "<h3><button>Why?</button></h3><details><summary>More</summary>So.</details>",
            "### Why?\n\nMore\n\nSo.",
        ),
        (
            "<frameset><frame src=b.html></frameset>",
            "[Embedded page](https://a.example/docs/b.html)",
        ),
    ]);
    let long = "word ".repeat(60);
    assert!(markdown(&format!("<p>Top<nav>Home<p>{long}")).ends_with(long.trim()));
    assert!(markdown("<script>draw()</script>").contains("JavaScript"));
}

#[test]
fn xhtml_may_close_any_element_in_its_start_tag() {
    let html = "<head><title>T</title><script src='a.js'/></head><p><a id='x'/>a<br/>b</p>";
    let page = page(html, Syntax::Xhtml, Navigation::Remove);
    assert_eq!((page.title.as_deref(), &*page.markdown), (Some("T"), "a  \nb"));
}

#[test]
fn unclosed_wrappers_leave_room_for_structure() {
    let html = format!("{}<script>x</script><ul><li>a<li>b</ul>", "<div><font>".repeat(1000));
    assert_eq!(markdown(&html), "- a\n- b");
}
