title: Simulated A/B test
inputs:
  recommendations: logs/lists-{date}.csv
  interactions: logs/events-{date}.csv
  catalog: logs/catalog.csv
evaluate:
  unit: session_id
  population: served
  metrics: [hit_rate@5, ndcg@5, coverage@5]
  segments: device
  baseline: current
gates:
  - {metric: ndcg@5, min: 0.05, max_drop: 0.5}
experiment:
  start: 2026-03-01
  arms: {current: 0.5, challenger: 0.5}
  metric: hit_rate@5
output: results
