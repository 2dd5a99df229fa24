import pytest

from webporter.extract.document import Options, Resource
from webporter.extract.formats import convert
from webporter.workers.site_jobs import DescribeLinks

FOLDER = "https://a.test/docs/"
CONTENTS = {
    "empty": (b"\n", []),
    "link-in-the-last-line": (b"# Contents\n\n[Leases](leases)", [f"{FOLDER}leases"]),
}


@pytest.mark.parametrize(("body", "urls"), CONTENTS.values(), ids=list(CONTENTS))
def test_a_list_of_contents_describes_the_links_that_it_has(body, urls):
    document = convert(Resource(FOLDER, "text/markdown", body), Options())
    assert list(DescribeLinks(document, FOLDER, FOLDER).run()) == urls
