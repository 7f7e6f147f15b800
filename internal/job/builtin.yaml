- name: wordcount
  format: lines
  key: [line]
  split: space

- name: youtube
  format: tsv
  columns: &youtube [id, uploader, age, category, length, views, rating, ratings, comments]
  min-columns: 7
  key: [category]

- name: youtube-videos
  format: tsv
  columns: *youtube
  min-columns: 7
  key: [id]
  measure: ["max:views", "max:rating", "max:ratings", "max:comments"]

- name: chat
  format: chat
  key: [author]

- name: hobbies
  format: csv
  columns: [id, name, nationality, country code, hobby]
  min-columns: 5
  key: [hobby]

- name: web
  format: access
  key: [client, path, status, host(referer) as referrer, browser(agent) as browser]
  measure: ["sum:bytes"]
