# taskloom run examples/sine.yaml --out out/sine
data: {builtin: sine, split: {train: 9, validation: 3}}
episode: {shots: 10}
augment: {kind: atu}
regularizers: [{kind: cm, weight: 0.01}]
