- name: revenue
  key: [country]
  measure: ["sum:amount"]

- name: big-orders
  key: [product]
  where: ["amount>=20"]
