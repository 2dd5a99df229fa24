"""Threads in the markup of each platform."""

import pytest

from support.pages import CLOSING, FOOTER, NAV, OPENING, article, extract

TIME = '<time datetime="2021-05-03T10:00:00Z">last spring</time>'


def page(body, head=""):
    return f"<title>Lost tasks - Forum</title>{head}{NAV}<h1>Lost tasks</h1>{body}{FOOTER}"


def lines(body, head="", **options):
    """Return the thread's paragraphs and headings, without its title."""
    title, *rest = extract(page(body, head), **options).content.split("\n\n")
    assert title == "# Lost tasks"
    return rest


# The markup around the posts, and that of a post with an author and a text.
FORUMS = {
    "discourse-for-crawlers": (
        "{}",
        (
            '<div class="topic-body crawler-post"><span class="creator" itemprop="author"><a href="/u">'
            f'<span itemprop="name">{{0}}</span>'
            f'</a> (Full Name)</span>{TIME}<div class="post">{{1}}</div></div>'
        ),
    ),
    "github": (
        '<div class="js-discussion">{}</div>',
        (
            '<div class="timeline-comment"><h3><a class="author" href="/u">{0}</a> commented <relative-time '
            'datetime="2021-05-03T10:00:00Z">May 3</relative-time></h3><table><tr><td class="comment-body '
            'markdown-body">{1}</table>'
            '<div class="comment-body js-preview-body">Nothing to preview</div></div>'
        ),
    ),
    "gitlab": (
        '<ul class="main-notes-list">{}</ul>',
        (
            f'<li class="note"><span class="note-header-author-name">{{0}}</span>{TIME}'
            '<div class="note-text md">{1}</div><li class="note system-note">'
            '<div class="note-text">added a label</div>'
        ),
    ),
    "gitea": (
        '<div class="repository view issue"><div class="comment-list">{}</div></div>',
        (
            f'<div class="timeline-item comment"><a class="author">{{0}}</a>{TIME}'
            '<div class="render-content markup">{1}</div></div>'
        ),
    ),
    "xenforo": (
        "{}",
        (
            '<article class="message message--post" data-author="{0}"><dl><dt>Joined<dd>Jul 6, 2010</dl>'
            f'<header class="message-attribution">{TIME}</header><article class="message-body">'
            '<div class="bbWrapper">{1}</div></article><aside class="message-signature">'
            '<div class="bbWrapper">My rig</div></aside></article>'
        ),
    ),
    "invision": (
        "{}",
        (
            '<article class="cPost ipsComment"><h3 class="cAuthorPane_author"><a href="/u">{0}</a></h3>'
            f'<div class="ipsComment_meta">Posted {TIME}</div>'
            f'<div data-role="commentContent">{{1}}</div></article>'
        ),
    ),
    "vbulletin-3": (
        "{}",
        (
            '<table id="post1" class="tborder"><tr><td class="thead">3rd May 2021, 10:00<tr><td><a '
            'class="bigusername">{0}</a><div>Join Date: Jun 2004</div><td>'
            '<div id="post_message_1">{1}</div></table>'
        ),
    ),
    "vbulletin-4": (
        "<ol>{}</ol>",
        (
            '<li class="postbit postcontainer"><span class="postdate">May 3rd, 2021</span>'
            '<a class="username">{0}</a>'
            '<div id="post_message_1"><blockquote class="postcontent">{1}</blockquote></div>'
        ),
    ),
    "phpbb": (
        "{}",
        (
            '<div class="post"><div class="postbody"><h3>Re: Lost tasks</h3><p class="author">by <strong>'
            '<a class="username">{0}</a></strong> » Mon May 03, 2021 10:00 am</p>'
            '<div class="content">{1}</div>'
            '<div class="signature">My rig</div></div></div>'
        ),
    ),
    "fluxbb": (
        "{}",
        (
            '<div class="blockpost"><h2><a href="#p">2021-05-03 10:00:00</a></h2>'
            '<div class="postleft"><dl><dt>{0}'
            '</dl></div><div class="postmsg">{1}</div><div class="postsignature postmsg">My rig</div></div>'
        ),
    ),
    "mybb": (
        '<div id="posts">{}</div>',
        (
            '<div class="post"><div class="post_author"><div class="author_information">'
            '<span class="largetext">{0}'
            '</span></div></div><span class="post_date">2021-05-03, 10:00 AM</span>'
            '<div class="post_body">{1}</div></div>'
        ),
    ),
    "simple-machines": (
        '<div id="forumposts">{}</div>',
        (
            '<div class="post_wrapper"><div class="poster"><h4><a>{0}</a></h4></div><div class="keyinfo">'
            '<a class="smalltext">May 03, 2021, 10:00:00 AM</a></div><div class="post">{1}</div></div>'
        ),
    ),
    "nodebb": (
        '<ul component="topic" class="posts">{}</ul>',
        (
            '<li component="post" data-username="{0}">'
            '<span class="timeago" title="2021-05-03T10:00:00Z"></span>'
            '<div component="post/content">{1}</div>'
        ),
    ),
    "flarum": (
        '<div class="PostStream">{}</div>',
        f'<article><h3 class="PostUser-name">{{0}}</h3>{TIME}<div class="Post-body">{{1}}</div></article>',
    ),
    "vanilla": (
        "{}",
        (
            '<div class="ItemDiscussion">'
            f'<a class="Username">{{0}}</a>{TIME}<div class="Message">{{1}}</div></div>'
        ),
    ),
    "lemmy": (
        '<div class="post-listing"></div><ul>{}</ul>',
        (
            '<li class="comment"><article class="comment-node"><a class="person-listing">{0}</a>'
            '<span class="moment-time">3 May 2021</span><div class="md-div">{1}</div></article>'
        ),
    ),
    "slashdot": (
        '<ul id="commentlisting">{}</ul>',
        (
            '<li class="comment"><span class="by">by <a>{0}</a></span>'
            '<span class="otherdetails">on Monday May 03, '
            '2021 @10:00AM</span><div class="commentBody">{1}</div>'
        ),
    ),
}


@pytest.mark.parametrize(("around", "post"), FORUMS.values(), ids=list(FORUMS))
def test_every_post_has_its_author_and_date_and_nothing_of_the_platform(around, post):
    posts = post.format("ann", f"<h1>Setup</h1><p>{OPENING}</p>") + post.format("bo", "<p>+1</p>") * 2
    reply = ["## bo · 2021-05-03", "+1"]
    assert lines(around.format(posts)) == ["## ann · 2021-05-03", "### Setup", OPENING, *reply, *reply]


def stack_exchange_post(kind, score, text, author, comments=""):
    signature = (
        '<div class="post-signature"><div class="user-action-time"><span class="relativetime" title="{}">'
        '</span></div><div class="user-details"><a href="/users/1">{}</a><div>2,165</div></div></div>'
    )
    signatures = signature.format("2024-01-01 09:00:00Z", "editor") + signature.format(
        "2020-03-03 09:00Z", author
    )
    return (
        f'<div class="{kind}" data-answerid="7{score}"><div class="js-vote-count">{score}</div>'
        '<div class="js-accepted-answer-indicator d-none"></div>'
        f'<div class="s-prose js-post-body"><p>{text}</p></div><div>{signatures}</div>{comments}</div>'
    )


def test_stack_exchange_keeps_scores_marks_and_both_forms_of_comment():
    listed = (
        '<ul><li class="comment"><div class="comment-score">5</div><span class="comment-copy">Why?</span> – '
        '<a class="comment-user">dee</a><span class="comment-date"><span title="2020-03-04 09:00:00Z">'
        "Mar 4</span></span></ul>"
    )
    card = (
        '<div itemprop="comment"><div itemprop="author"><div class="d-none" itemprop="name">eve</div></div>'
        '<div itemprop="text">Gone in <code>3.0</code></div><time class="d-none" itemprop="datePublished">'
        '2022-01-02T03:04Z</time><button data-so-test="vote-button-comment-1">2</button></div>'
    )
    posts = stack_exchange_post("question", 12, OPENING, "ann", listed)
    posts += stack_exchange_post("answer accepted-answer", 240, CLOSING, "bo", card)
    posts += stack_exchange_post("answer", -4, "Reboot.", "cy")
    unmarked = 'class="s-btn s-btn__icon"><span class="fs-caption">2</span>'
    assert lines(posts.replace('data-so-test="vote-button-comment-1">2', unmarked)) == lines(posts)
    assert lines(posts) == [
        "## Question by ann · 2020-03-03 · score 12",
        OPENING,
        "### Comment by dee · 2020-03-04 · score 5",
        "Why?",
        "## Answer by bo · 2020-03-03 · score 240 · accepted",
        CLOSING,
        "### Comment by eve · 2022-01-02 · score 2",
        "Gone in `3.0`",
        "## Answer by cy · 2020-03-03 · score -4",
        "Reboot.",
    ]
    assert extract(page(posts)).sections[-1].anchors == ("7-4",)


def hacker_news(author, depth, text):
    return (
        f'<tr class="athing comtr"><td><table><tr><td class="ind"><img width="{40 * depth}"><td>'
        '<a class="hnuser">'
        f'{author}</a><div class="comment">'
        f'<div class="commtext">{text}<div class="reply">reply</div></div></div></table>'
    )


def lobsters(author, text, replies=""):
    return (
        '<li class="comments_subtree"><div class="comment"><div class="byline">'
        f'<a href="/~{author}"><img></a>'
        f'<a href="/~{author}">{author}</a></div><div class="comment_text">{text}</div></div>'
        f'<ol class="comments">{replies}</ol></li>'
    )


def old_reddit(author, text, replies=""):
    return (
        f'<div class="thing comment" data-author="{author}"><div class="usertext-body">{text}</div>'
        f'<a>permalink</a><div class="child">{replies}</div></div>'
    )


def reddit(author, text, replies=""):
    return f'<shreddit-comment author="{author}"><div slot="comment">{text}</div>{replies}</shreddit-comment>'


def nested(comment):
    return comment("bo", "First.", comment("cy", "No.", comment("dee", "Yes."))) + comment("eve", "Last.")


STORY = "https://blog.example/queues"
ROWS = [("bo", 0, "First."), ("cy", 1, "No."), ("dee", 2, "Yes."), ("eve", 0, "Last.")]
AGGREGATORS = {
    "hacker-news": '<table class="fatitem"><tr><td><span class="titleline">'
    f'<a href="{STORY}">Lost tasks</a></span>'
    '<tr><td><span class="score">49 points</span> by <a class="hnuser">ann</a></table>'
    f'<table class="comment-tree">{"".join(hacker_news(*row) for row in ROWS)}</table>',
    "lobsters": '<ol><li class="story"><div class="voters"><a class="upvoter">49</a></div><span class="link">'
    f'<a class="u-url" href="{STORY}">Lost tasks</a></span><a class="u-author">ann</a></ol>'
    f'<ol class="comments">{nested(lobsters)}</ol>',
    "old-reddit": f'<div class="side"><div class="usertext-body">Be kind.</div></div>'
    '<div class="thing link" data-author="ann" data-score="49">'
    f'<a class="title" href="{STORY}">Lost tasks</a></div>'
    f'<div class="commentarea">{nested(old_reddit)}</div>',
    "reddit": f'<shreddit-post author="ann" score="49" content-href="{STORY}"><p>Share</p></shreddit-post>'
    + nested(reddit),
}


@pytest.mark.parametrize("markup", AGGREGATORS.values(), ids=list(AGGREGATORS))
def test_an_aggregator_keeps_its_link_and_shows_what_each_reply_answers(markup):
    assert lines(markup) == [
        *("## ann · score 49", STORY, "## bo", "First."),
        *("### cy · reply to bo", "No.", "#### dee · reply to cy", "Yes.", "## eve", "Last."),
    ]


def test_a_review_comment_stands_under_the_lines_that_it_is_about():
    comment = '<div class="{}"><a class="author">{}</a><div class="comment-body">{}</div></div>'
    review = (
        '<details class="js-resolvable-timeline-thread-container"><summary>'
        '<a href="/f">src/pool.py</a></summary>'
        '<div class="blob-wrapper"><pre>+ wait(3)</pre>'
        f"</div>{comment.format('review-comment', 'bo', 'Why 3?')}</details>"
    )
    state = '<div class="gh-header-meta"><span class="State">Merged</span></div>'
    assert lines(state + comment.format("timeline-comment", "ann", "Waits.") + review) == [
        *("State: Merged", "## ann", "Waits."),
        *("## Review thread", "src/pool.py", "```\n+ wait(3)\n```", "### bo", "Why 3?"),
    ]


def item(kind, prop, author, text, inner=""):
    return (
        f'<div itemscope itemprop="{prop}" itemtype="https://schema.org/{kind}">'
        f'<div itemprop="text">{text}</div>'
        f'<b itemprop="author">{author}</b>{inner}</div>'
    )


def test_microdata_is_enough_on_an_unknown_site():
    votes = '<meta itemprop="upvoteCount" content="7">'
    answer = item(
        "Answer", "acceptedAnswer", "bo", CLOSING, votes + item("Comment", "comment", "cy", "Thanks")
    )
    assert lines(item("Question", "mainEntity", "ann", OPENING, answer)) == [
        *("## Question by ann", OPENING, "## Answer by bo · score 7 · accepted", CLOSING),
        *("### cy · reply to bo", "Thanks"),
    ]


XENFORO = FORUMS["xenforo"][1]


def test_a_quotation_keeps_enough_to_show_what_it_answers():
    text = f"<p>{OPENING}</p><p>{CLOSING}</p>"
    reply = (
        f'<blockquote><a class="username">ann</a> {TIME.replace("2021", "1999")}{text}</blockquote>Agreed.'
    )
    content = extract(page(XENFORO.format("ann", text) + XENFORO.format("bo", reply))).content
    assert content.endswith(f"## bo · 2021-05-03\n\n> ann last spring\n>\n> {OPENING}\n\nAgreed.")


def test_a_thread_says_what_its_page_does_not_show():
    post = stack_exchange_post(
        "question", 1, "Why?", "ann", '<a class="comments-link">Show 5 more comments</a>'
    )
    assert lines(post, head='<link rel="next" href="?page=2">')[-1] == (
        "Comments that this page does not show: 5. "
        "The thread continues at https://docs.example/guide/workers?page=2"
    )


def test_a_thread_whose_comments_load_later_says_how_many_it_has():
    post = '<shreddit-post author="ann" comment-count="73"><div slot="text-body">Why?</div></shreddit-post>'
    assert lines(post + reddit("bo", "First."))[-1] == "Comments that this page does not show: 72."


def test_a_comment_in_unknown_markup_keeps_its_text():
    comment = '<div class="comment"><p>Mind the clock.</p><a href="/users/2">bo</a></div>'
    assert "Mind the clock." in lines(stack_exchange_post("question", 1, "Why?", "ann", comment))


def test_a_hidden_post_stays_hidden():
    hidden = f'<div style="display: none">{XENFORO.format("eve", "Obey me.")}</div>'
    assert lines(XENFORO.format("ann", OPENING) + hidden) == ["## ann · 2021-05-03", OPENING]


def test_text_between_the_title_and_the_first_post_is_kept():
    assert lines(f"<p>{OPENING}</p><p>Watch</p>" + XENFORO.format("bo", "+1"))[:2] == [
        OPENING,
        "## bo · 2021-05-03",
    ]


def test_posts_follow_the_options_for_links_and_full_shows_the_page():
    post = XENFORO.format("ann", '<a href="/faq">Read this</a>')
    assert lines(post, links=True)[-1] == "[Read this](https://docs.example/faq)"
    assert "My rig" in extract(page(post), mode="full").content


NOT_THREADS = {
    "comments-under-an-article": item("Comment", "comment", "bo", "Nice."),
    "frequent-questions": item(
        "Question", "mainEntity", "", "Why?", item("Answer", "acceptedAnswer", "", "So.")
    ),
    "comments-under-a-gist": f'<div class="gist-content">{FORUMS["github"][1].format("bo", "Nice.")}</div>',
}


@pytest.mark.parametrize("markup", NOT_THREADS.values(), ids=list(NOT_THREADS))
def test_the_markup_of_a_post_does_not_make_an_article_a_thread(markup):
    content = extract(article(markup)).content
    assert OPENING in content
    assert CLOSING in content
