# taskloom compare examples/does_it_help.yaml
base:
  data: {builtin: sine, split: {train: 9, validation: 3}}
  episode: {shots: 10}
  learner: {kind: r2d2}
variants:
  real tasks alone: {augment: {kind: none}}
  TU: {augment: {kind: tu}}
  ATU: {augment: {kind: atu}}
seeds: [0, 1, 2]
