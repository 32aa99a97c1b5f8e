# The three criteria of the AVT set of generated images (Göring et al., IEEE Access 2023).
name: avt
overall: Mean of three criteria
scale: {low: 1, high: 5, step: 1}
anchors:
  1: Not at all
  2: Slightly
  3: Partly
  4: Mostly
  5: Completely
instructions: |
  You will see a request and, one at a time, several images for it. Some may be photographs.

  Score each image on three rows, and keep them apart: a beautiful image may miss the request, and a faithful one may look artificial.
components:
  prompt_matching:
    label: Match
    question: The image shows what the request describes.
  realism:
    label: Realism
    question: It could be a real photograph or artwork.
  image_appeal:
    label: Appeal
    question: It is pleasing to look at.
