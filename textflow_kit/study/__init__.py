"""Studies: many questions asked, paid for once, stored and reported.

`runner` asks a data set's questions, `votes` asks a judge, and `pictures_to_text` a vision model.
All three work through `paid_jobs`, which writes the `ledger`. `marking` turns a run into a row,
`store` keeps the rows in a folder, `loading` reads folders back, and `study` offers the tables and
plots of `report`.
"""
