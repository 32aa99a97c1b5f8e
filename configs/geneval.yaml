# GenEval: an image is correct only if it passes every test. The checklist shows which one failed.
name: geneval
overall: Share correct
scale: {low: 0, high: 1, step: 1}
anchors: {0: "No", 1: "Yes"}
instructions: |
  You will see a request and, one at a time, several images made for it. Answer yes or no to each sentence, then say whether all of them hold.

  Count only objects that you can recognise. Left and right are yours as you look at the image. Beauty and realism do not matter.
components:
  checklist: {from: checklist, label: Checklist, weight: 0}
  correct:
    label: All correct
    question: Every sentence above is true of this image.
aggregates:
  published: {tag: tag}
