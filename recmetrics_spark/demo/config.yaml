title: Simulated shop
inputs:
  recommendations: {path: "$folder/simulated_logs/served/dt={date}"}
  interactions: {path: "$folder/simulated_logs/events/dt={date}"}
  history: {path: "$folder/simulated_logs/history.parquet"}
  catalog: {path: "$folder/simulated_logs/catalog.csv"}
evaluate:
  unit: session_id
  relevance:
    column: event_type
    grades: {order: 4, add_to_cart: 3, share: 2, click: 1, view: 0}
  metrics: [ndcg@5, ndcg@10, ndcg@25, mrr@25, precision@10, coverage@10, novelty@10, diversity@10, serendipity@10]
  segments: [device, cold_start]
  references: [popular]
  baseline: current
gates:
  - {metric: ndcg@10, max_drop: 0.15, lookback: 7}
  - {metric: ndcg@10, model: challenger, not_worse_than: current}
output: {path: "$folder/results"}
