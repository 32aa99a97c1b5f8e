# VisCog-Bench, of Visual-CoG: unusual scenes in GenEval's form, and prompts that need reasoning.
name: viscog
overall: Share correct
scale: {low: 0, high: 1, step: 1}
anchors: {0: "No", 1: "Yes"}
instructions: |
  You will see a request and, one at a time, several images made for it. Answer yes or no on each row.

  Many requests are odd on purpose, so an image of the usual thing is wrong. Some only hint at their subject: work out what is meant before you look.
components:
  checklist: {from: checklist, label: Checklist, weight: 0}
  correct:
    label: All correct
    question: It shows everything that the request says or implies.
aggregates:
  mean_over_tags: {tag: tag}
