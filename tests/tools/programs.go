// Uses what Go's runtime asks of WASI: a growing heap, timers, goroutines, files and a status.
package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	switch os.Args[1] {
	case "files":
		check(os.MkdirAll("out/deep", 0o755))
		check(os.WriteFile("out/draft", must(os.ReadFile("./notes/a.md")), 0o644))
		file := must(os.OpenFile("out/draft", os.O_APPEND|os.O_WRONLY, 0))
		must(io.Copy(file, os.Stdin))
		check(file.Close())
		check(os.Rename("out/draft", "out/deep/b.md"))
		check(os.Remove(must(os.CreateTemp("", "scratch")).Name()))
		check(filepath.WalkDir("out", func(path string, _ fs.DirEntry, err error) error {
			fmt.Println(path)
			return err
		}))
		fmt.Println(len(must(os.ReadDir("notes"))), os.Getenv("NOTE"))
	case "goroutines":
		start, sizes := time.Now(), make([]int, 100)
		var group sync.WaitGroup
		for i := range sizes {
			group.Add(1)
			go func(i int) {
				defer group.Done()
				time.Sleep(time.Duration(i) * time.Millisecond)
				sizes[i] = len(fmt.Sprintf("%0*d", 500_000, i))
			}(i)
		}
		group.Wait()
		fmt.Println(sizes[0], sizes[99], time.Since(start) >= 99*time.Millisecond)
	case "hoard":
		var kept [][]byte
		for {
			kept = append(kept, make([]byte, 1<<20))
		}
	case "exit":
		os.Exit(must(strconv.Atoi(os.Args[2])))
	}
}
