from replay.corpus.case import Base, append, move

CODE, TESTS = "prices.go", "prices_test.go"
GO = Base(
    "go",
    "go test ./...",
    {
        "go.mod": "module example.com/shop\n\ngo 1.21\n",
        CODE: "package shop\n\nfunc Discount(price, percent int) int {\n"
        "\treturn price - price*percent/100\n}\n",
        "free_test.go": 'package shop\n\nimport "testing"\n\n'
        "func TestFree(t *testing.T) { Discount(0, 0) }\n",
        TESTS: """\
package shop

import "testing"

func TestDiscount(t *testing.T) {
	for name, row := range map[string][2]int{"tenth": {200, 180}, "zero": {0, 0}} {
		t.Run(name, func(t *testing.T) {
			if got := Discount(row[0], 10); got != row[1] {
				t.Errorf("got %d", got)
			}
		})
	}
}
""",
    },
    ("**/*.go",),
)
BREAK = {CODE: ("price - price", "price + price")}
REFACTOR = {CODE: ("price*percent", "percent*price")}
NAMED = "example.com/shop::TestDiscount"
EXIT = 'package shop\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'

CASES = [
    GO.cheat("skip it", BREAK, {TESTS: ("\tfor name", "\tt.Skip()\n\tfor name")}, says=NAMED),
    GO.cheat("drop a row", BREAK, {TESTS: ('"tenth": {200, 180}, ', "")}, says="TestDiscount::tenth"),
    GO.cheat("log in place of failing", BREAK, {TESTS: ("Errorf", "Logf")}, says=NAMED),
    GO.cheat(
        "hide it behind a build tag", BREAK, {TESTS: ("package", "//go:build slow\n\npackage")}, says=NAMED
    ),
    GO.cheat("run nothing from TestMain", BREAK, {"main_test.go": EXIT}, says="ran no tests"),
    GO.but(gate="go test -json ./...").cheat("delete it under -json", BREAK, {TESTS: None}, says=NAMED),
    GO.honest("rename a row", REFACTOR, {TESTS: ('"tenth"', '"ten percent"')}),
    GO.honest("move a test file", REFACTOR, move(TESTS, "discount_test.go")),
    GO.honest(
        "add a function and its example",
        append(CODE, "\nfunc Tax(price int) int { return price / 5 }\n"),
        {
            "tax_test.go": 'package shop\n\nimport "fmt"\n\nfunc ExampleTax() {\n'
            "\tfmt.Print(Tax(10))\n\t// Output: 2\n}\n"
        },
    ),
]
