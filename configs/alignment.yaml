# One question from 1 to 5, for any set of prompts.
name: alignment
overall: Alignment
scale: {low: 1, high: 5, step: 1}
anchors:
  1: Unrelated to the request
  2: Most of it is wrong or missing
  3: About half is right
  4: One small thing is wrong or missing
  5: Everything asked for is there
instructions: |
  You will see a request and, one at a time, several images made for it. Say how well each follows the request, however good or bad it looks.
components:
  alignment:
    key: overall
    label: Alignment
    question: The image shows what the request describes.
