// Spends its time at main > outer > middle (inlined) > inner.
package main

//go:noinline
func inner(value int) int {
	for i := 0; i < 200_000_000; i++ {
		value = value*31 + i
	}
	return value
}

func middle(value int) int { return inner(value) + 1 }

//go:noinline
func outer(value int) int { return middle(value) + 1 }

func main() { println(outer(1)) }
