"""The table of discussion platforms, with the CSS selectors that find the parts of a thread on each.

To add a platform, add a row. A page that no row fits is still divided into posts, by `bylines`.
"""

from collections.abc import Mapping, Set
from typing import NamedTuple

# Places where a value may be, best first. Each is a selector, which gives an element's text, or
# "selector@attribute", or "@attribute" for an attribute of the post's own element.
Places = tuple[str, ...]

_MICRODATA_AUTHOR = ("[itemprop=author] [itemprop=name]",)
_MICRODATA_DATE = ("[itemprop=dateCreated]", "[itemprop=datePublished]")
_LIKES = (
    '[itemprop=interactionType][content$=LikeAction] ~ [itemprop=userInteractionCount]:not([content="0"])'
)


class Platform(NamedTuple):
    """How one platform writes a thread. An element belongs to the innermost post around it."""

    name: str
    hints: Set[str]  # Classes, tags, microdata types or generators. A page with none is not searched.
    page: str  # Matches only on the page of a thread, and not on a list of threads or on an article.
    post: str  # A post within another is a reply to it.
    body: str  # The elements that make up a post's text.
    author: Places
    date: Places = ("time",)
    score: Places = ()
    link: Places = ()  # The URL that the post submits for discussion.
    anchors: Places = ("@id",)
    depth: Places = ()  # Of a reply, where the markup does not nest it.
    indented: str = ""  # Posts that reply to the last post that this does not match.
    top_level: str = ""  # Posts that are not replies, although they are within another post.
    accepted: str = ""
    labels: Mapping[str, str] = {}  # The posts that have each label.
    controls: str = ""  # Elements within a body that the author did not write.
    unloaded: str = ""  # Controls such as "Show 5 more comments".
    comment_count: Places = ()  # How many comments the whole thread has, as its opening post states it.
    title: str = ""  # Without it, the title is the heading that agrees with the page's <title>.
    facts: Mapping[str, str] = {}  # What is stated about the whole thread, by the name to give it.
    min_share: float = 0  # Of the page's prose that must be in posts, where articles use the same markup.


DISCOURSE = Platform(
    "Discourse",
    hints={"discourse", "crawler-post", "topic-post"},
    page=".crawler-post .post, .topic-post .cooked",
    post=".crawler-post, .topic-post",
    body=".post, .cooked",
    author=(*_MICRODATA_AUTHOR, ".names .username", ".creator, .names a"),
    date=("time", ".relative-date@title", ".relative-date"),
    score=(_LIKES, ".post-likes, .like-count"),
    anchors=("@id", "article@id"),
    accepted="[itemprop=acceptedAnswer], .accepted-text",
    controls=".lightbox-wrapper .meta, img.avatar, .badge.clicks",
    title="#topic-title h1",
)

PLATFORMS = (
    Platform(
        "Stack Exchange",
        hints={"js-post-body", "postcell", "answercell", "votecell", "js-vote-count"},
        page=".question, .answer",
        post=".question, .answer, .comment, [itemprop=comment]",
        body=".js-post-body, .s-prose, .post-text, .comment-copy, [itemprop=text], .js-post-notice",
        author=(
            *_MICRODATA_AUTHOR,
            ".comment-user",
            ".post-signature:last-child .user-details > a",  # An editor's signature precedes the author's.
            ".post-signature:last-child .user-details",
            ".user-details a",
            'a[href*="/users/"]',
        ),
        date=(
            *_MICRODATA_DATE,
            ".comment-date [title]@title",
            ".post-signature:last-child .relativetime@title",
            ".post-signature:last-child .user-action-time",
            "time",
            ".comment-date, .user-info",
        ),
        score=(
            ".js-vote-count, .vote-count-post, [itemprop=upvoteCount], .comment-score",
            "[data-so-test^=vote-button], [itemprop=comment] .s-btn__icon .fs-caption",
            ".question@data-score",
            ".answer@data-score",
        ),
        anchors=("@id", "@data-answerid"),
        top_level=".answer",
        accepted=".accepted-answer, [itemprop=acceptedAnswer], .js-accepted-answer-indicator:not(.d-none)",
        labels={"Question": ".question", "Answer": ".answer", "Comment": ".comment, [itemprop=comment]"},
        unloaded=".comments-link",
        title="#question-header h1",
        facts={"Tags": ".question .post-taglist .post-tag"},
    ),
    DISCOURSE,
    Platform(
        "GitHub",
        hints={"timeline-comment", "markdown-body"},
        # A gist or a commit has the same comments, but they are not its main content.
        page="[data-testid=issue-body], .timeline-comment:not(.gist-content *, #files *, #comments *)",
        post=".timeline-comment, .review-comment, .js-resolvable-timeline-thread-container,"
        " [data-testid=issue-body], .react-issue-comment, [data-testid^=comment-viewer-outer-box]",
        body=".comment-body:not(.js-preview-body), .markdown-body:not(.js-preview-body),"
        " .js-resolvable-timeline-thread-container > summary a, .blob-wrapper",
        author=(
            "a.author, [data-testid=issue-body-header-author], [data-testid=avatar-link]",
            "a[data-hovercard-type=user], .timeline-comment-header strong a",
        ),
        date=("relative-time, time-ago, time",),
        score=(".js-default-vote-count",),
        anchors=("@id", "a.js-timestamp@href", 'a[href*="#issuecomment-"]@href'),
        indented=".discussion-nested-comment-timeline-item .timeline-comment",
        accepted=".timeline-chosen-answer",
        labels={"Review thread": ".js-resolvable-timeline-thread-container"},
        unloaded=".ajax-pagination-form button",
        title=".js-issue-title, [data-testid=issue-title]",
        facts={
            "State": ".State:not(.TimelineItem *), [data-testid=header-state]",
            "Branches": ".gh-header-meta .commit-ref",
            "Labels": ".js-issue-labels .IssueLabel",
        },
    ),
    Platform(
        "GitLab",
        hints={"issuable-details", "issuable-discussion", "detail-page-description", "note-text"},
        page=".issuable-details, .issuable-discussion, .main-notes-list",
        post="#content-body, .issuable-details:not(#content-body *), .note:not(.system-note, .md *)",
        body=".description .md, .note-text",
        author=(".note-header-author-name", ".author-link .author", ".author-link"),
        indented=".discussion-notes .note ~ .note",
        top_level=".note",
        facts={"State": ".issuable-status-badge", "Labels": ".issuable-show-labels .gl-label-text"},
    ),
    Platform(
        "Gitea and Forgejo",
        hints={"comment-list"},
        page=".repository.view.issue",
        post=".timeline-item.comment, .comment-code-cloud .comment",
        body=".render-content",
        author=("a.author",),
        date=("relative-time, time", ".time-since@title"),
        facts={"State": ".issue-state-label", "Labels": ".labels-list .label"},
    ),
    Platform(
        "Hacker News",
        hints={"fatitem", "comment-tree", "comtr"},
        page=".fatitem, .comtr",
        post=".fatitem, .comtr",
        body=".toptext, .comment, .commtext",
        author=(".hnuser",),
        date=(".age@title", ".age", ".comhead, .subtext"),
        score=(".score",),
        link=(".titleline > a@href", "a.storylink@href"),
        depth=(".ind@indent", ".ind img@width"),
        controls=".reply",
        title=".titleline > a, a.storylink",
    ),
    Platform(
        "Lobsters",
        hints={"comment_text", "story_text", "comments_subtree"},
        page=".story_liner, .comments_subtree, ol.comments .comment_text",
        post=".story, .comments_subtree, ol.comments > li",
        body=".story_text, .comment_text",
        author=(".u-author", '.byline a[href^="/~"], .byline a[href^="/u/"]'),
        date=("time", ".byline span[title]@title"),
        score=(".voters .score, .voters .upvoter",),
        link=(".link .u-url@href", ".link a@href"),
        anchors=(".comment@id",),
        title=".story .link a",
        facts={"Tags": ".story .tags .tag"},
    ),
    Platform(
        "Old Reddit",
        hints={"commentarea", "nestedlisting"},
        page=".commentarea .thing, .nestedlisting",
        post=".thing.link:not(.promoted), .thing.comment",
        body=".usertext-body",
        author=("@data-author", ".tagline .author", ".tagline em"),
        score=("@data-score", ".score.unvoted@title", ".score.unvoted", ".score"),
        link=("a.title@href",),
        unloaded=".morecomments",
        title=".thing.link a.title",
    ),
    Platform(
        "Reddit",
        hints={"shreddit-post", "shreddit-comment", "shreddit-app"},
        page="shreddit-post[view-context=CommentsPage], shreddit-comment",
        post="shreddit-post:not([view-context$=Feed]), shreddit-comment",
        body="[slot=text-body], [slot=comment]",
        author=("@author",),
        date=("@created-timestamp", "@created", "time", "faceplate-timeago@ts"),
        score=("@score",),
        link=("shreddit-post:not([post-type=text])@content-href",),
        anchors=("@id", "@thingid"),
        depth=("@depth",),
        controls="button",
        unloaded="faceplate-partial[src*=more-comments] button",
        comment_count=("shreddit-post@comment-count",),
        title="h1[slot=title]",
    ),
    Platform(
        "Slashdot",
        hints={"commentBody"},
        page="#commentlisting",
        post="article.fhitem-story, li.comment",
        body="article .body, .commentBody",
        author=(".by > a", ".by", ".story-byline a"),
        date=("time", ".otherdetails"),
        score=(".score",),
        link=("a.story-sourcelnk@href",),
        title=".story-title > a",
    ),
    Platform(
        "Lemmy",
        hints={"comment-node"},
        page=".post-listing",
        post=".post-listing, li.comment",
        body="#postContent, .comment-content, .comment-node .md-div",
        author=(".person-listing",),
        date=(".moment-time",),
        score=(".post-score", ".comment-node span.unselectable:not(.moment-time)"),
        link=(".post-title a@href",),
        anchors=("article@id",),
    ),
    Platform(
        "XenForo",
        hints={"message-userContent", "message-body", "messageText", "bbWrapper"},
        page="article.message--post, article.js-post, .messageList, [data-template^=thread_view]",
        post="article.message, .js-post, li.message",
        body=".message-body, .message-content .bbWrapper, .messageText, .message-attachments, .attachedFiles",
        author=(
            "@data-author",
            *_MICRODATA_AUTHOR,
            ".message-name, .MessageCard__user-info__name, .username",
        ),
        date=(
            *_MICRODATA_DATE,
            ".message-attribution time, .MessageCard__date-created time",
            ".datePermalink .DateTime",
            "time",
            ".DateTime, .message-header",
        ),
        score=(".contentVote-score", '[itemprop=userInteractionCount]:not([content="0"])'),
        anchors=("@id", "@data-content"),
        top_level=".js-post, .message",
        accepted=".message--solution, [itemprop=acceptedAnswer]",
        controls=".bbCodeBlock-expandLink, .bbCodeBlock-shrinkLink, .quoteExpand, .js-unfurl-figure,"
        " .bbCodeBlock--code .bbCodeBlock-title",
        title="h1.p-title-value",
        facts={"Poll": ".pollResult"},
    ),
    Platform(
        "Invision",
        hints={"cPost", "ipsEntry--post"},
        page="article.cPost, article.ipsEntry--post",
        post="article.cPost, article.ipsEntry--post",
        body="[data-role=commentContent]",
        author=(".ipsEntry__username a", ".cAuthorPane_author a", ".cAuthorPane_author, .ipsEntry__username"),
        date=(".ipsComment_meta time, .ipsEntry__date time", "time"),
        score=("[data-role=voteCount]", "[data-role=reactCountText]"),
        accepted=".ipsComment_solved, .ipsEntry--solved, .cPost_best",
    ),
    Platform(
        "vBulletin",
        hints={"vbulletin", "postcontainer", "postbit", "postbitlegacy", "tborder", "tpost", "b-post"},
        page="[id^=post_message_], .js-post__content-text",
        post="li.postcontainer, li.postbit, li.postbitlegacy, table[id^=post], .tpost, li.b-post",
        body="[id^=post_message_] > .postcontent, [id^=post_message_]:not(:has(> .postcontent)),"
        " .js-post__content-text",
        author=(".bigusername, .username", ".author", "[id^=postmenu_]"),
        date=("time", ".postdate, .date", ".thead"),
    ),
    Platform(
        "FluxBB",
        hints={"blockpost"},
        page=".blockpost .postmsg",
        post=".blockpost",
        body=".postmsg:not(.postsignature)",
        author=(".postleft dt",),
        date=("h2 a",),
    ),
    Platform(
        "phpBB",
        hints={"postbody"},
        page=".post .postprofile, .post .postbody .author",
        post=".post",
        body=".postbody .content, .attachbox",
        author=(
            ".author .username, .author .username-coloured",
            ".postprofile .username, .postprofile .username-coloured",
            ".author strong",
            ".postprofile dt",
        ),
        date=("time", "p.author"),
        controls=".codebox > p, .codebox > dt",
        title="h2.topic-title",
    ),
    Platform(
        "MyBB",
        hints={"post_author"},
        page="#posts .post_body",
        post="#posts .post",
        body=".post_body",
        author=(".author_information .largetext",),
        date=(".post_date [title]@title", ".post_date"),
    ),
    Platform(
        "Simple Machines",
        hints={"post_wrapper"},
        page="#forumposts",
        post=".post_wrapper",
        body=".post",
        author=(".poster h4 a", ".poster h4"),
        date=(".postinfo .smalltext", ".keyinfo .smalltext"),
        anchors=(".inner@id",),
        controls=".codeoperation",
    ),
    Platform(
        "NodeBB",
        hints={"posts", "topic"},
        page='[component="topic"] [component="post"]',
        post='[component="post"]',
        body='[component="post/content"]',
        author=("@data-username", *_MICRODATA_AUTHOR),
        date=(*_MICRODATA_DATE, ".timeago@title"),
        score=('[component="post/vote-count"]:not([data-votes="0"])',),
    ),
    Platform(
        "Flarum",
        hints={"Post-body"},
        page="#flarum-content .Post-body, .PostStream",
        post="article",
        body=".Post-body",
        author=(".PostUser-name .username", ".PostUser-name, .PostUser"),
    ),
    Platform(
        "Vanilla",
        hints={"ItemDiscussion"},
        page=".ItemDiscussion .Message",
        post=".ItemDiscussion, .ItemComment",
        body=".Message",
        author=(".Username",),
        accepted=".QnA-Item-Accepted",
    ),
    Platform(
        "schema.org",
        hints={"DiscussionForumPosting", "QAPage", "Question", "Answer", "Comment"},
        # A list of frequently asked questions has the same types, but no votes and no alternative answers.
        page='[itemtype$="/DiscussionForumPosting"], [itemtype$="/QAPage"], [itemprop~=suggestedAnswer],'
        ' [itemtype$="/Answer"] [itemprop=upvoteCount]',
        post='[itemtype$="/DiscussionForumPosting"], [itemtype$="/Question"], [itemtype$="/Answer"],'
        ' [itemtype$="/Comment"]',
        body="[itemprop=text]:not(meta), [itemprop=articleBody]:not(meta)",
        author=(*_MICRODATA_AUTHOR, "[itemprop=author]"),
        date=(*_MICRODATA_DATE, "time"),
        score=("[itemprop=upvoteCount]", _LIKES),
        top_level='[itemtype$="/Answer"],'
        ' [itemtype$="/DiscussionForumPosting"] [itemtype$="/Comment"]:not([itemtype$="/Comment"] *)',
        accepted="[itemprop~=acceptedAnswer]",
        labels={"Question": '[itemtype$="/Question"]', "Answer": '[itemtype$="/Answer"]'},
        min_share=0.6,
    ),
)
