# T2I-CompBench: people give one score from 1 to 5. Its evaluators keep their own scale, 0 to 1.
name: compbench
overall: Composition
scale: {low: 1, high: 5, step: 1}
anchors:
  1: None of the objects is there
  2: An object is missing
  3: All are there, with the wrong attributes or arrangement
  4: One attribute or relation is slightly off
  5: Every object, attribute and relation is right
instructions: |
  You will see a request and, one at a time, several images made for it. Check that each object is there, that each colour, shape or texture is on the right object, and that they are arranged as asked. Beauty does not matter.
components:
  composition:
    key: overall
    label: Composition
    question: The objects, their attributes and their relations are as requested.
