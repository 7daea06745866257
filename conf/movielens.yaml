# Lists against MovieLens ratings, read straight from the CSV files. The ratings from 2016 on are the test.
#   spark-submit jobs/evaluate.py --config conf/movielens.yaml --recommendations LISTS
inputs:
  recommendations: {path: lists.csv}
  interactions:
    path: ml-latest-small/ratings.csv
    columns: {item_id: movieId}
    filter: timestamp >= 1451606400
  history:
    path: ml-latest-small/ratings.csv
    columns: {item_id: movieId}
    filter: timestamp < 1451606400
  catalog:
    path: ml-latest-small/movies.csv
    columns: {item_id: movieId}
evaluate:
  relevance: rating > 3
  popularity_filter: rating > 3
  metrics: [ndcg@10, precision@10, mrr@25, coverage@25, novelty@10, diversity@10]
