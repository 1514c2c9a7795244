package oteletcdraft

func Number[F uint64 | *uint64](field F) uint64 { return number(field) }
