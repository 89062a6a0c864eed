module seep

go 1.26
