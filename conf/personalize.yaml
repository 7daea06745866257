# An Amazon Personalize batch job's output, against the events that came after it:
#   recmetrics-spark evaluate --config conf/personalize.yaml --format personalize
inputs:
  recommendations: {path: personalize/batch-output, format: personalize}
  interactions: {path: personalize/later-interactions.csv}
  history: {path: personalize/interactions.csv}
  catalog: {path: personalize/items.csv}
evaluate:
  relevance: 1  # every event counts, as in the service's own metrics
  population: matched  # a batch job lists only the users that it was asked about
  metrics:
    [coverage@25, mrr@25, ndcg@5, ndcg@10, ndcg@25, precision@5, precision@10, precision@25, novelty@25, diversity@25]
