# WISE in its verified form: one yes or no for each image.
name: wise-binary
overall: WiScore
scale: {low: 0, high: 1, step: 1}
anchors: {0: "No", 1: "Yes"}
instructions: |
  You will see a request that takes some knowledge to draw, a note on what it means and, one at a time, several images made for it. Read the note first, then accept or reject each image.
components:
  correct:
    key: overall
    label: Correct
    question: It shows what the request means, clearly enough to use.
