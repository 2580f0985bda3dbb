database: members.db
queries:
  POST /redemptions: SELECT number AS "body.memberNumber", card AS "body.cardCode" FROM members
