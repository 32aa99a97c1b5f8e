# A trial that fits a CPU. It takes a small pipeline in ./generator and a corpus in ./corpus.
# Search is blind, since a reasoner that a CPU runs quickly cannot keep to the format of replies.
name: trial
generator: {model: generator, steps: 8, device: cpu}
judge: {name: smolvlm, model: HuggingFaceTB/SmolVLM-256M-Instruct, device: cpu}
reasoner: {mode: blind, corpus: corpus}
teach: {rounds: 2, prompts: 4, candidates: 2, updates: 8, pairs: 4, batch: 4, beta: 50, learning_rate: 0.001, rank: 4}
