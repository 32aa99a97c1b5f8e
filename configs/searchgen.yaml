# SearchGen-Bench (arXiv 2607.05382): ten components on 0-3 in half points.
name: searchgen
overall: Overall9
scale: {low: 0, high: 3, step: 0.5}
anchors:
  0: Absent, or the image shows the opposite
  1: Weak; only a trace of it is there
  2: Mostly met, with a visible fault
  3: Fully met
instructions: |
  You will see a request and, one at a time, several images made for it. Score each image on every row.

  Judge only what you can see. The references show what the subject really looks like: trust them over your memory. A polished image can be wrong and a plain one right, so keep each row to its own question.

  Use a half point when an image falls between two anchors. If you cannot decide from the image and the references, answer "can't tell" and do not guess.
components:
  checklist: {from: checklist, label: Checklist}
  adaptive_rubric: {from: rubric, label: Rubric}
  prompt_faithfulness:
    key: rubric:prompt_faithfulness
    label: Faithfulness
    question: It shows everything that was asked for.
  image_quality:
    key: rubric:image_quality
    label: Image quality
    question: It is clean and sharp, with no artefacts.
  text_rendering:
    key: rubric:text_rendering
    label: Text
    question: Any lettering is legible and correct.
    may_not_apply: true
  ai_naturalness:
    key: rubric:ai_naturalness
    label: Naturalness
    question: Nothing gives it away as machine-made.
  composition_and_aesthetics:
    key: rubric:composition_and_aesthetics
    label: Composition
    question: It is well arranged and pleasing.
  physical_plausibility:
    key: rubric:physical_plausibility
    label: Plausibility
    question: Shapes, light and support are physically possible.
    may_not_apply: true
  visual_reference:
    key: visual_reference_evaluation
    label: Reference pictures
    question: The subject matches the reference pictures.
    needs: picture
  text_reference:
    key: text_reference_evaluation
    label: Reference notes
    question: It gets the facts in the notes right.
    needs: passage
    weight: 0
aggregates:
  overall10: mean_over_images
  mean_of_component_means: mean_over_components
