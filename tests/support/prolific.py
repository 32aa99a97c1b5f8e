"""A simulated Prolific, and simulated workers who use the server as a browser does.

It plays what Prolific documents, and contacts nothing:

- It fills in `{{%PROLIFIC_PID%}}`, `{{%STUDY_ID%}}` and `{{%SESSION_ID%}}` in the study URL
  (docs.prolific.com, "The study object").
- Each participant who starts gets a submission. One that is returned or timed out does not count,
  and someone new is recruited (researcher help, "Why do I have more participants than requested?").
- A participant ends by visiting the completion URL with one of the study's codes (researcher help,
  "Recording participants as complete on Prolific").

It assumes that a submission which is screened out does not count either.
"""

import html
import re
from urllib.parse import parse_qs, urlsplit

from fastapi.testclient import TestClient

COUNTED = ("ACTIVE", "AWAITING REVIEW")
STATUS_BY_CODE_LABEL = {
    "Completion code": "AWAITING REVIEW",
    "Screen-out code": "SCREENED OUT",
    "No-consent code": "RETURNED",
}


class Browser:
    """One worker's browser, which has opened a link."""

    def __init__(self, app, link):
        self.client = TestClient(app, follow_redirects=False)
        self.link = link
        self.open()

    def open(self):
        self.page = self.client.get(self.link)
        return self

    def click(self, label):
        action = re.search(rf'action="([^"]*)"><button>{label}<', self.page.text)[1]
        self.page = self.client.post(self.page.url.path + html.unescape(action))
        return self

    def start(self):
        self.click("(?:I agree|Start)")
        assert self.is_let_in, self.page.text
        return self

    @property
    def is_let_in(self):
        return self.page.status_code == 303

    def claim(self, *have):
        reply = self.client.post("/api/claim", json={"blocks": [block["id"] for block in have]})
        return reply.json()

    def rate(self, block, score=2):
        scales = self.client.get("/api/session").json()["tasks"][block["task"]]["scales"]
        answers = {}
        for row in block["rows"]:
            if row["scale"]:
                first_option = scales[row["scale"]][0]["value"]
                answers[row["id"]] = score if block["task"] == "score" else first_option
        for item in block["items"]:
            rating = {"id": item["id"], "item": item["id"], "answers": answers, "seconds": 30}
            assert self.client.post("/api/judgments", json=rating).status_code == 200

    def work(self, score=2):
        """Rate until no block comes, and return the last screen."""
        self.blocks = []
        while (reply := self.claim())["block"]:
            self.blocks.append(reply["block"])
            self.rate(reply["block"], score)
        return reply["ahead"]["last_screen"]

    def link_on_page(self):
        return html.unescape(re.search(r'<a href="([^"]*)"', self.page.text)[1])


class Prolific:
    """One study on Prolific, set up from what the `crowd` command printed."""

    def __init__(self, app, printed, places, study_id="study1"):
        lines = dict(line.split(": ", 1) for line in printed.splitlines())
        self.app = app
        self.places = places
        self.study_id = study_id
        self.url = lines["Study URL"]
        self.status_by_code = {lines[label]: end for label, end in STATUS_BY_CODE_LABEL.items()}
        self.submissions = {}

    def send(self, participant):
        """Start a submission, and open the study URL in the participant's browser."""
        assert sum(status in COUNTED for status in self.submissions.values()) < self.places
        self.submissions[participant] = "ACTIVE"
        values = {
            "PROLIFIC_PID": participant,
            "STUDY_ID": self.study_id,
            "SESSION_ID": f"{self.study_id}-{participant}",
        }
        url = urlsplit(re.sub(r"{{%(\w+)%}}", lambda match: values[match[1]], self.url))
        return Browser(self.app, f"{url.path}?{url.query}")

    def drop(self, participant, status):
        """End a submission as RETURNED or TIMED-OUT. The study's server is not told."""
        self.submissions[participant] = status

    def complete(self, participant, url):
        """Take a visit to the completion URL, and return the submission's new status."""
        address, query = url.split("?")
        assert address == "https://app.prolific.com/submissions/complete"
        (code,) = parse_qs(query)["cc"]
        self.submissions[participant] = self.status_by_code[code]
        return self.submissions[participant]
