version: 1
name: kept
keyedBy: operationAndParameter
values:
  POST /payouts:
    body.iban: [DE89370400440532013000]
