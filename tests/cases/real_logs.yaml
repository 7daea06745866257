# Logs as people really have them. `support.py` explains the keys.

# Events that count twice, or for the wrong list
order_delivered_twice:
  files:
    r.csv: "user_id,items\nu,a|b\nv,a|b\n"
    i.csv: "event_id,user_id,item_id,amount,timestamp\ne1,u,a,30,2026-03-01T10:00:00Z\ne1,u,a,30,2026-03-01T10:00:00Z\ne2,v,b,10,2026-03-01T11:00:00Z\n"
  job: {evaluate: {population: served, custom_metrics: {revenue: sum(interactions.amount)}, metrics: [revenue@10]}}
  values: {revenue@10: 20}
two_orders_of_one_item:  # they differ only in a column that no metric reads
  files:
    r.csv: "user_id,items\nu,a|b\n"
    i.csv: "order_id,user_id,item_id,amount,timestamp\no1,u,a,30,2026-03-01T10:00:00Z\no2,u,a,30,2026-03-01T10:00:00Z\n"
  job: {evaluate: {population: served, custom_metrics: {revenue: sum(interactions.amount)}, metrics: [revenue@10]}}
  values: {revenue@10: 60}
bought_before_it_was_shown:
  files:
    r.csv: "session_id,user_id,items,timestamp\ns1,u,a|b,2026-03-01T12:00:00Z\ns2,v,a|b,2026-03-01T12:00:00Z\ns3,w,a|b,2026-03-01T12:00:00Z\n"
    i.csv: "session_id,user_id,item_id,timestamp\ns1,u,a,2026-03-01T11:50:00Z\ns2,v,b,2026-03-01T12:01:00Z\ns3,w,a,2026-03-01T12:01:00Z\n"
  job: {evaluate: {unit: session_id, population: served, metrics: [mrr]}}
  values: {mrr: 0.5}
lists_made_after_the_test_period:  # offline, a list's time says when it was computed
  files:
    r.csv: "user_id,items,timestamp\nu,a|b,2026-03-01T12:00:00Z\n"
    i.csv: "user_id,item_id,timestamp\nu,b,2025-11-05T09:00:00Z\n"
  job: {evaluate: {metrics: [mrr]}}
  values: {mrr: 0.5}
events_in_whole_seconds:
  files:
    r.csv: "user_id,request_id,items,timestamp\nu,1,a|b,2026-03-01T12:00:00.150Z\nv,2,a|b,2026-03-01T12:05:00.320Z\n"
    i.csv: "user_id,item_id,timestamp\nu,a,2026-03-01T12:00:00Z\nv,b,2026-03-01T12:05:04Z\nv,a,2026-03-01T12:20:11Z\n"
  job: {evaluate: {unit: [user_id, request_id], attribution_window: 5m, population: served, metrics: [mrr]}}
  values: {mrr: 0.75}
two_carousels_show_the_item:  # the click goes to the list that had it higher, whatever the lists are called
  files:
    r.csv: "user_id,carousel,items,timestamp\nu,for_you,a|b,2026-03-01T12:00:00Z\nu,trending,c|a,2026-03-01T12:00:00Z\n"
    i.csv: "user_id,item_id,timestamp\nu,a,2026-03-01T12:01:00Z\n"
  job: {evaluate: {unit: [user_id, carousel], attribution_window: 30m, population: served, metrics: [mrr]}}
  values: {mrr: 0.5}
model_with_no_events:
  files: {r.csv: "model,user_id,items\nA,u,a|b\nB,u,a|b\n", i.csv: "model,user_id,item_id\nA,u,a\n"}
  job: {evaluate: {population: served, metrics: [mrr]}}
  values: {A/mrr: 1, B/mrr: 0}
only_another_surface_has_events:
  files: {r.csv: "model,user_id,items\nA,u,a|b\nA,v,a|b\n", i.csv: "model,user_id,item_id\nsearch,u,a\n"}
  job: {evaluate: {population: served, metrics: [mrr]}}
  values: {A/mrr: 0}
  or_refuse: search

# Rows that are no outcome
impressions_among_the_events:
  files: {r.csv: "user_id,items\nu,a|b\n", i.csv: "user_id,item_id,event_type\nu,a,impression\nu,b,impression\nu,b,click\n"}
  job: {evaluate: {metrics: [mrr]}}
  or_refuse: relevance
outcome_column_of_another_name:
  files: {r.csv: "user_id,items\nu,a|b\n", i.csv: "user_id,item_id,purchased\nu,a,0\nu,b,1\n"}
  job: {evaluate: {metrics: [mrr]}}
  or_refuse: purchased

# One row changes how the others are read
one_point_among_thousands:
  files: {r.csv: "user_id;items\nu;a\n", i.csv: "user_id;item_id;amount\nu;a;1.200\nv;a;0.95\n"}
  job: {inputs: {interactions: {decimal: ","}}, evaluate: {relevance: amount, population: served, metrics: [cg]}}
  values: {cg: 1200}
  or_refuse: amount
one_word_among_numbers:
  files: {r.csv: "user_id,items\nu,a\n", i.csv: "user_id,item_id,watched,length\nu,a,60.0,60\nw,a,1,2\nv,a,(not set),60\n"}
  job: {evaluate: {relevance: watched = length, population: served, max_bad_share: 0.5, metrics: [mrr]}}
  values: {mrr: 1}
  or_refuse: watched

# Ids
uuid_in_capitals:
  files:
    r.csv: "user_id,items\n3f2b8c1e-7a4d-4e0b-9c55-1d2e3f4a5b6c,a|b\n9a1c2d3e-4f5a-4b6c-8d7e-0f1a2b3c4d5e,a|b\n"
    i.csv: "user_id,item_id\n3F2B8C1E-7A4D-4E0B-9C55-1D2E3F4A5B6C,a\n9a1c2d3e-4f5a-4b6c-8d7e-0f1a2b3c4d5e,a\n"
  job: {evaluate: {population: served, metrics: [mrr]}}
  values: {mrr: 1}
  or_refuse: (?i)\bcase\b|capital|lower\(

# Two fields disagree on the order, or the lists cannot be wrong
entries_with_unsorted_scores:
  files:
    r.jsonl: |
      {"user_id": "u", "items": [{"item_id": "a", "score": 0.1}, {"item_id": "b", "score": 0.9}, {"item_id": "c", "score": 0.5}]}
      {"user_id": "v", "items": [{"item_id": "a", "score": 0.6}, {"item_id": "b", "score": 0.2}, {"item_id": "c", "score": 0.8}]}
    i.csv: "user_id,item_id\nu,b\nv,c\n"
  job: {evaluate: {metrics: [mrr]}}
  warns: (?i)score
distance_in_a_trec_run:
  files:
    r.txt: "1 Q0 a 1 0.40 knn\n1 Q0 b 2 0.44 knn\n1 Q0 c 3 0.46 knn\n2 Q0 c 1 0.12 knn\n2 Q0 a 2 0.95 knn\n2 Q0 b 3 1.31 knn\n"
    i.txt: "1 0 a 1\n2 0 a 1\n"
  job: {inputs: {recommendations: {format: trec}, interactions: {format: trec}}, evaluate: {metrics: [mrr]}}
  or_warn: (?i)rank.*score|score.*rank
  or_refuse: (?i)rank.*score|score.*rank
only_test_pairs_were_scored:
  files:
    r.csv: "user_id,item_id,score\nu,a,4.1\nu,b,3.2\nu,c,3.0\nv,b,4.4\nv,d,2.5\nw,e,3.1\nw,a,3.9\nw,f,2.2\n"
    i.csv: "user_id,item_id\nu,a\nu,b\nu,c\nv,b\nv,d\nw,e\nw,a\nw,f\n"
  job: {evaluate: {metrics: [precision@2, ndcg@10]}}
  warns: (?i)leak|every (listed|shown|recommended)|only (the )?(test|relevant)
same_ranking_cut_shorter:  # `short` seems to win, as its ideal knows fewer items
  files:
    r.csv: "model,user_id,items\nlong,u,a|x|y|b\nshort,u,a|x\nlong,v,a|x|y|b\nshort,v,a|x\n"
    i.csv: "user_id,item_id\nu,a\nu,b\nv,a\nv,b\n"
  job: {evaluate: {baseline: long, metrics: ["ndcg(ideal=listed)@2"]}}
  warns: ideal=listed
  or_refuse: ideal=listed
any_value_in_a_custom_metric:
  files: {r.csv: "user_id,item_id,rank\nu,b,2\nu,a,1\n", i.csv: "user_id,item_id\nu,a\n", c.csv: "item_id,price\na,1\nb,100\n"}
  job: {evaluate: {custom_metrics: {top: any_value(catalog.price)}, metrics: [top]}}
  or_refuse: order

# Advice that cannot work
links_that_share_a_position:
  files:
    r.csv: "search_id,item_id,position\ns1,guide,1\ns1,guide/fees,1\ns1,form,2\ns2,form,1\ns2,news,2\n"
    i.csv: "search_id,item_id\ns1,form\ns2,form\n"
  job: {evaluate: {unit: search_id, metrics: [mrr]}}
  values: {mrr: 0.75}
  or_refuse: (?i)(one|same|a) (`?position`?|slot)
run_keyed_by_query:
  files:
    r.json: '{"t1": {"a": 0.2, "b": 0.7}, "t2": {"a": 0.9, "c": 0.4}}'
    i.json: '{"t1": {"a": 1}, "t2": {"a": 2}}'
  job: {evaluate: {metrics: [mrr]}}
  values: {mrr: 0.75}
  or_refuse: (?i)keyed|keys|one (object|row|line) (for each|per)|JSON Lines

# What counts as judged
judged_needs_no_grade_but_must_follow_the_list:  # u passed over a, and saw b only before the list
  files:
    r.csv: "user_id,items,timestamp\nu,a|b|c|d,2026-03-01T12:00:00Z\nv,a|b,2026-03-01T12:00:00Z\n"
    i.csv: "user_id,item_id,click,timestamp\nu,a,0,2026-03-01T12:01:00Z\nu,b,0,2026-03-01T11:00:00Z\nv,b,1,2026-03-01T12:01:00Z\n"
  job: {evaluate: {population: served, relevance: click, metrics: [judged@3, mrr]}}
  values: {judged@3: 0.4166667, mrr: 0.25}
