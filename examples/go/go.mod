module example.com/teardown

go 1.21
