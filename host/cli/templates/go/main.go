// Your tool. After a change, run `paddock plugin build my-plugin`.
//
// Paddock runs this program as the tool my-plugin. The model chooses its arguments and its
// standard input, and reads what it prints. A status other than 0 fails the call and discards its
// writes. It reaches the files that paddock.yaml grants, and no network.
package main

import (
	"errors"
	"fmt"
	"os"
)

// The model reads this after a wrong call. Give it the same as the tool's description in
// paddock.yaml, so that its first call is right.
const usage = `the arguments are one of:
  greet NAME   greets someone by name
  read PATH    reads a text file, such as notes/a.md`

func main() {
	output, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(output)
}

func run(args []string) (string, error) {
	switch {
	case len(args) == 2 && args[0] == "greet":
		return fmt.Sprintf("Hello, %s!", args[1]), nil
	case len(args) == 2 && args[0] == "read":
		text, err := os.ReadFile(args[1])
		return string(text), err
	default:
		return "", errors.New(usage)
	}
}
