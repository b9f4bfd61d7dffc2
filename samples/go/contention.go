// Three ways in which goroutines get in each other's way, each with its cure.
//
//	contention sharing|mutex|rwmutex [--fixed] [SECONDS]
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Stats has two counters on one cache line.
type Stats struct {
	hits, misses int64
}

// PaddedStats keeps them a line apart.
type PaddedStats struct {
	hits   int64
	_      [120]byte
	misses int64
}

// Account does its arithmetic while it is locked.
type Account struct {
	balance uint64
	mu      sync.Mutex
	_       [112]byte
}

// Prices keeps its readers out while it is recomputed.
type Prices struct {
	latest uint64
	guard  sync.RWMutex
	_      [96]byte
}

var prices Prices

//go:noinline
func mix(x uint64) uint64 {
	for i := 0; i < 4000; i++ {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

//go:noinline
func (s *Stats) hit() {
	for i := 0; i < 1000; i++ {
		atomic.AddInt64(&s.hits, 1)
	}
}

//go:noinline
func (s *Stats) miss() {
	for i := 0; i < 1000; i++ {
		atomic.AddInt64(&s.misses, 1)
	}
}

//go:noinline
func count(counter *int64) {
	for i := 0; i < 1000; i++ {
		atomic.AddInt64(counter, 1)
	}
}

//go:noinline
func (a *Account) deposit() {
	a.mu.Lock()
	a.balance = mix(a.balance | 1)
	a.mu.Unlock()
}

//go:noinline
func recompute(fixed bool) {
	var next uint64
	if fixed {
		for i := 0; i < 200; i++ {
			next = mix(next | 1)
		}
	}
	prices.guard.Lock()
	if !fixed {
		for i := 0; i < 200; i++ {
			next = mix(next | 1)
		}
	}
	prices.latest = next
	prices.guard.Unlock()
}

//go:noinline
func quote() {
	prices.guard.RLock()
	latest := prices.latest
	prices.guard.RUnlock()
	mix(latest)
}

func jobsFor(name string, fixed bool) []func() {
	switch {
	case name == "sharing" && fixed:
		stats := &PaddedStats{}
		return []func(){func() { count(&stats.hits) }, func() { count(&stats.misses) }}
	case name == "sharing":
		stats := &Stats{}
		return []func(){stats.hit, stats.miss}
	case name == "mutex":
		var jobs []func()
		for account := (&Account{}); len(jobs) < 8; {
			if fixed {
				account = &Account{}
			}
			jobs = append(jobs, account.deposit)
		}
		return jobs
	case name == "rwmutex":
		return []func(){func() { recompute(fixed) }, quote}
	}
	return nil
}

func main() {
	name, fixed, seconds := "", false, 2.0
	for _, word := range os.Args[1:] {
		if number, err := strconv.ParseFloat(word, 64); err == nil {
			seconds = number
		} else if word == "--fixed" {
			fixed = true
		} else {
			name = word
		}
	}
	jobs := jobsFor(name, fixed)
	if jobs == nil {
		fmt.Fprintln(os.Stderr, "usage: contention sharing|mutex|rwmutex [--fixed] [SECONDS]")
		os.Exit(2)
	}
	end := time.Now().Add(time.Duration(seconds * float64(time.Second)))
	var rounds int64
	var group sync.WaitGroup
	for _, job := range jobs {
		group.Add(1)
		go func(job func()) {
			defer group.Done()
			done := int64(0)
			for ; time.Now().Before(end); done++ {
				job()
			}
			atomic.AddInt64(&rounds, done)
		}(job)
	}
	group.Wait()
	fmt.Printf("%.0f rounds a second\n", float64(rounds)/seconds)
}
