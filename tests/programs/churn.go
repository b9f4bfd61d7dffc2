// Allocates hard, so that the collector gives each address to one type after another. The types have
// one size, and each has its own function, so a stale address gives a name that shows.
//
//	churn ROUNDS [timed]
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

const kept = 1 << 16

type apple struct{ pips, peel, core, stalk uint64 }
type boat struct{ oars, sails, keel, mast uint64 }

//go:noinline
func useApple(a *apple) uint64 { return a.peel }

//go:noinline
func useBoat(b *boat) uint64 { return b.keel }

func work(rounds int) (sum uint64) {
	apples, boats := make([]*apple, kept), make([]*boat, kept)
	for i := range apples {
		apples[i], boats[i] = &apple{}, &boat{}
	}
	for round := 0; round < rounds; round++ {
		apples[round%kept], boats[round%kept] = &apple{peel: uint64(round)}, &boat{keel: 1}
		for i := 0; i < 8; i++ {
			at := (round*40503 + i*7919) % kept
			sum += useApple(apples[at]) + useBoat(boats[at])
		}
	}
	return sum
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	began := time.Now()
	sums := make(chan uint64)
	for i := 0; i < 2; i++ {
		go func() { sums <- work(rounds) }()
	}
	fmt.Println(<-sums + <-sums)
	if len(os.Args) > 2 {
		fmt.Println(time.Since(began).Seconds())
	}
}
