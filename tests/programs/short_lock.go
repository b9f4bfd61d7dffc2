// Two goroutines that hold one Mutex for so short a time that they seldom park.
//
//	short_lock SECONDS
package main

import (
	"os"
	"sync"
	"time"
)

var settings struct {
	mu    sync.Mutex
	limit int
}

func limit() int {
	settings.mu.Lock()
	defer settings.mu.Unlock()
	return settings.limit
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	for i := 0; i < 2; i++ {
		go func() {
			for limit() == 0 {
			}
		}()
	}
	time.Sleep(length)
}
