# WISE in its three-row form: WiScore is (0.7 consistency + 0.2 realism + 0.1 aesthetics) / 2.
name: wise
overall: WiScore
scale: {low: 0, high: 2, step: 1}
anchors:
  0: Fails
  1: Partly, with a clear fault
  2: Fully
instructions: |
  You will see a request that takes some knowledge to draw, a note on what it means and, one at a time, several images made for it. Read the note first, then score each image on three rows.
components:
  consistency:
    label: Consistency
    question: It shows what the request means.
    weight: 0.7
  realism:
    label: Realism
    question: Light, materials and physics are believable.
    weight: 0.2
  aesthetic_quality:
    label: Aesthetics
    question: It is well composed and pleasing.
    weight: 0.1
