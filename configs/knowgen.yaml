# KnowGen, the benchmark of Gen-Searcher: four rows scored 0, 0.5 or 1.
name: knowgen
overall: K-Score
scale: {low: 0, high: 1, step: 0.5}
anchors:
  0: Fails on something important
  0.5: Mostly right, with a visible fault
  1: Right in every respect
instructions: |
  You will see a request, a picture of the real subject and, one at a time, several images made for the request. Score each image on four rows.

  Trust the picture over your memory. Where the request needs no lettering, answer "not applicable" for Text.
components:
  faithfulness:
    label: Faithfulness
    question: It shows the subjects, setting and layout that were asked for.
    weight: 0.1
  visual_correctness:
    label: Likeness
    question: The subject's features match the reference picture.
    weight: 0.4
  text_accuracy:
    label: Text
    question: The lettering that was asked for is there, legible and correct.
    weight: 0.4
    may_not_apply: true
    if_not_applicable: 0.5
  aesthetics:
    label: Aesthetics
    question: It is well composed and finished.
    weight: 0.1
aggregates:
  published:
    tag: category
    groups:
      pop_culture_and_news: [anime, game, film, celebrities, posters, news, multi-subject-*]
    others: science_and_knowledge
    by_component: true
    decimals: 4
