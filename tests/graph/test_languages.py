"""Each sample marks the lines that call its subject `RESOLVED` or `POSSIBLE`. No other line may be listed."""

import re

import pytest

PYTHON = {
    "src/shop/__init__.py": "from .money import total as add_up\nfrom .cart import *\n",
    "src/shop/money.py": "def total(items):\n    return sum(items)\n",
    "src/shop/other.py": "def total():\n    pass\ntotal()\n",
    "src/shop/cart.py": """
from . import money
def summed(items):
    return money.total(items)  # RESOLVED
def shadowed(items):
    total = len
    return total(items)
""",
    "app.py": """
import shop.money, numpy
import shop.money as m
from shop import add_up
from shop.other import total
add_up([1])  # RESOLVED
shop.money.total([1])  # RESOLVED
m.total([1])  # RESOLVED
shop.add_up([1])  # RESOLVED
shop.money.total([1])  # RESOLVED
total()
numpy.total()
"total()"
def later(thing):
    alias = m.total
    alias([1])  # RESOLVED
    thing.total()  # POSSIBLE
""",
}
PYTHON_METHODS = {
    "shapes.py": """
class Shape:
    def area(self): ...
    def describe(self):
        return self.area()  # POSSIBLE
class Square(Shape):
    def area(self):
        return super().area()
    def twice(self):
        return self.area()  # RESOLVED
class Tile(Square): ...
class Field:
    def area(self): ...
    def show(self):
        return self.area()
def make() -> "Square | None": ...
""",
    "use.py": """
from typing import Optional
from shapes import *
class Floor:
    def __init__(self, tiles: list[Tile]):
        self.first = Tile()
        self.tiles = tiles
    @property
    def corner(self):
        return self.first
    def sizes(self, maybe: Optional[Square], anything):
        self.first.area()  # RESOLVED
        self.corner.area()  # RESOLVED
        maybe.area()  # RESOLVED
        for tile in self.tiles:
            tile.area()  # RESOLVED
        (make()
            .area())  # RESOLVED
        anything.area()  # POSSIBLE
        Field().area()
        Shape().area()
        either = Field() if anything else Square()
        either.area()  # POSSIBLE
""",
    "tests/conftest.py": "import pytest, shapes\n@pytest.fixture\ndef square():\n    yield shapes.Square()\n",
    "tests/test_it.py": "def test_it(square):\n    square.area()  # RESOLVED\n",
}
PYTHON_CONSTRUCTORS = {
    "a.py": """
class Base:
    def __init__(self): ...
    @classmethod
    def make(cls):
        return cls()  # RESOLVED
class Heir(Base): ...
class Own(Base):
    def __init__(self):
        super().__init__()  # RESOLVED
class Factory:
    product = Heir
    def make(self):
        return self.product()  # RESOLVED
Heir()  # RESOLVED
Own()
""",
}
TYPESCRIPT = {
    "tsconfig.json": '{\n// why\n"extends": "./config/base",\n}',
    "config/base.json": '{"compilerOptions": {"baseUrl": "..", "paths": {"@/*": ["src/*"],}}}',
    "packages/kit/package.json": '{"name": "@acme/kit", "main": "dist/index.js"}',
    "packages/kit/src/index.ts": 'export * from "../../../src/lib";',
    "src/lib/money.ts": "export const total = (items: number[]) => items.length;\nexport default total;",
    "src/lib/index.ts": 'export { total as addUp } from "./money.js";\nexport * as money from "./money";',
    "src/app.tsx": """
import whole, { total as renamed } from "./lib/money";
import * as lib from "@/lib";
import { addUp } from "@acme/kit";
import { total } from "lodash";
whole([]); // RESOLVED
renamed([]); // RESOLVED
lib.addUp([]); // RESOLVED
lib.money.total([]); // RESOLVED
const View = () => <p>{addUp([])}</p>; // RESOLVED
total([]);
async function lazy() {
  const { total } = await import("./lib/money");
  total([]); // RESOLVED
}
""",
}
TYPESCRIPT_METHODS = {
    "store.ts": """
export interface Saver { save(): void }
export class Store implements Saver {
  save() {}
  flush = () => this.save(); // RESOLVED
}
export class Other { save() {} }
export async function open(): Promise<Store> { return new Store(); }
""",
    "use.ts": """
import { Store, Other, Saver, open } from "./store";
class Service {
  constructor(private readonly store: Store, private all: Store[]) {}
  async run(saver: Saver, loose: any) {
    this.store?.save(); // RESOLVED
    this.all[0].save(); // RESOLVED
    (await open()).save(); // RESOLVED
    saver.save(); // POSSIBLE
    loose.save(); // POSSIBLE
    new Other().save();
  }
}
""",
}
BARREL = {
    "all.ts": 'export * from "./a";\nexport * from "./b";\nexport * from "./c";',
    "a.ts": 'import { total } from "./all";\ntotal!(); // RESOLVED',
    "b.ts": "export function total() {}",
    "c.ts": 'import { total } from "./all";\ntotal(); // RESOLVED',
    "broken.ts": "function f( {\n  if ] total(1) // POSSIBLE\n",
}
JAVASCRIPT = {
    "lib/money.js": "function total() {}\nmodule.exports = { total, sum: total };",
    "lib/whole.js": "module.exports = require('./money').total;",
    "app.js": """
const money = require("./lib/money");
const { total: renamed, sum } = require("./lib/money.js");
const whole = require("./lib/whole");
money.total(); // RESOLVED
renamed(); // RESOLVED
sum(); // RESOLVED
whole(); // RESOLVED
require("path").total();
""",
}
JSX = {
    "Button.jsx": "import { memo } from 'react';\nexport const Button = memo(() => <b />);",
    "Page.jsx": "import { Button } from './Button';\nexport default () => <Button />; // RESOLVED",
}
GO = {
    "go.mod": "module example.com/shop\n",
    "cart/cart.go": "package cart\ntype Cart struct{}\nfunc New() (*Cart, error) { return nil, nil }\n",
    "cart/total.go": """package cart
func (c *Cart) Total() int { return 0 }
func (c Cart) Twice() int { return c.Total() } // RESOLVED
type Other struct{}
func (o Other) Total() int { return o.Total() }
""",
    "main.go": """package main
import (
    basket "example.com/shop/cart"
    "example.com/shop/cart"
)
type Totaller interface{ Total() int }
type Wrapped struct{ *cart.Cart }
func main(t Totaller, w Wrapped) {
    c, err := basket.New()
    c.Total() // RESOLVED
    w.Total() // RESOLVED
    t.Total() // POSSIBLE
    cart.Other{}.Total()
}
""",
}
RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"\n',
    "src/lib.rs": "mod cart;\npub mod app;\npub use cart::{Cart as Basket, Other};",
    "src/cart.rs": """
pub struct Cart;
pub struct Other;
impl Cart {
    pub fn new() -> Self { Cart }
    pub fn total(&self) -> u32 { 0 }
    fn twice(&self) -> u32 { self.total() } // RESOLVED
}
impl Other { pub fn total(&self) -> u32 { self.total() } }
mod tests {
    use super::*;
    #[test]
    fn it() {
        let cart = Cart::new();
        assert_eq!(cart.total(), 0); // RESOLVED
    }
}
""",
    "src/app/mod.rs": """
use crate::{cart::{self, Other}};
fn run<'a>(a: &'a mut cart::Cart, b: Box<super::Basket>, other: &Other) {
    a.total(); // RESOLVED
    b.total(); // RESOLVED
    other.total();
    items.iter().map(|each| each.total()); // POSSIBLE
}
""",
    "tests/it.rs": "use my_shop::Basket;\nfn t() { Basket::new().total(); } // RESOLVED",
}
JAVA = {
    "src/main/java/shop/Cart.java": """package shop;
public class Cart {
    public static Cart empty() { return new Cart(); }
    public int total() { return 0; }
    int twice() { return total(); } // RESOLVED
}""",
    "src/main/java/shop/Other.java": "package shop;\nclass Other { int total() { return total(); } }",
    "src/test/java/shop/CartTest.java": "package shop;\nclass T { T(Cart c) { c.total(); } } // RESOLVED",
    "src/main/java/app/App.java": """package app;
import shop.Cart;
import static shop.Cart.empty;
class App extends Cart {
    private Cart cart;
    void run(java.util.List<Cart> all) {
        cart.total(); // RESOLVED
        this.cart.total(); // RESOLVED
        empty().total(); // RESOLVED
        var made = new Cart();
        made.total(); // RESOLVED
        super.total(); // RESOLVED
        all.forEach(each -> each.total()); // POSSIBLE
    }
}""",
}
C = {
    "money.h": "int *total(int a);\n",
    "money.c": '#include "money.h"\nint *total(int a) { return 0; }\nvoid f() { total(1); } // RESOLVED\n',
    "main.c": '#include "money.h"\nint main() {\n  total(2); // POSSIBLE\n}\n',
}
CPP = {
    "cart.hpp": "namespace shop { class Cart { int total(); int twice() { return total(); } }; } // POSSIBLE",
    "cart.cpp": '#include "cart.hpp"\nint shop::Cart::total() { return 0; }\n',
    "main.cpp": "int main() {\n  shop::Cart *cart = new shop::Cart();\n  cart->total(); // POSSIBLE\n}\n",
}
C_SHARP = {
    "Cart.cs": """namespace Shop;
class Cart {
    public int Total() => 0;
    int Twice() { return Total(); } // RESOLVED
    int Thrice() { return this.Total(); } // RESOLVED
}""",
    "App.cs": """class App {
    void Run(Cart cart) {
        cart.Total(); // POSSIBLE
        cart?.Total(); // POSSIBLE
    }
}""",
}
RUBY = {
    "lib/cart.rb": """
class Cart
  def total; 0; end
  def twice
    total * 2 # RESOLVED
  end
  def local
    total = 1
    total
  end
end
Cart.new.total # RESOLVED
""",
    "app.rb": "require_relative 'lib/cart'\nCart.new.total # POSSIBLE\n",
}
DEFAULT_USERS = {
    "renamed.ts": 'export { default as again } from "./page";\n',
    "passed.ts": 'export { default } from "./page";\n',
    "other.ts": "export default function () {}\n",
    "app.ts": """
import first from "./page";
import { again } from "./renamed";
import third from "./passed";
import other from "./other";
first(); // RESOLVED
again(); // RESOLVED
third(); // RESOLVED
other();
""",
}
GO_GENERICS = {
    "go.mod": "module shop\n",
    "box/box.go": "package box\nfunc Wrap[T any](a T) {}\nfunc f() { Wrap[int](1) } // RESOLVED\n",
    "main.go": 'package main\nimport "shop/box"\nfunc main() { box.Wrap[int](1) } // RESOLVED\n',
}
PYTHON_CAPTURES = {
    "app.py": "def run(): ...\nrun()  # RESOLVED\n"
    + "".join(
        f"def f{number}(x):\n    match x:\n        case {pattern}: run()  # POSSIBLE\n"
        for number, pattern in enumerate(["[run]", "[*run]", "A(b=run)", "A() as run", "{1: run}"])
    )
}
BLOCKS = {
    "cart.ts": "export class Cart { total() {} }\nexport function first(): Cart {}\n",
    "app.ts": """
import { Cart, first } from "./cart";
for (const first of []) first().total(); // POSSIBLE
try {} catch (first) {}
first().total(); // RESOLVED
function last(carts: Cart[], names: string[]) {
  let kept = null;
  for (const each of names) each.length;
  for (const each of carts) { kept = each; return each; }
  kept.total(); // RESOLVED
}
last([], []).total(); // RESOLVED
""",
}
CASES = {
    "blocks": (BLOCKS, "Cart.total"),
    **{
        text: (DEFAULT_USERS | {"page.ts": f"export default {text}\n"}, f"page.ts:{name}")
        for text, name in [
            ("function page() {}", "page"),
            ("async function () {}", "default"),
            ("() => 1", "default"),
            ("class {}", "default"),
        ]
    },
    "go generics": (GO_GENERICS, "Wrap"),
    "python captures": (PYTHON_CAPTURES, "run"),
    "python": (PYTHON, "money.total"),
    "python methods": (PYTHON_METHODS, "Square.area"),
    "python constructors": (PYTHON_CONSTRUCTORS, "Base.__init__"),
    "typescript": (TYPESCRIPT, "total"),
    "typescript methods": (TYPESCRIPT_METHODS, "Store.save"),
    "barrel": (BARREL, "total"),
    "commonjs": (JAVASCRIPT, "lib/money.js:total"),
    "jsx": (JSX, "Button"),
    "go": (GO, "Cart.Total"),
    "rust": (RUST, "Cart::total"),
    "java": (JAVA, "Cart.total"),
    "c": (C, "total"),
    "c++": (CPP, "Cart::total"),
    "c#": (C_SHARP, "Cart.Total"),
    "ruby": (RUBY, "Cart#total"),
}


@pytest.mark.parametrize(("files", "subject"), CASES.values(), ids=CASES)
def test_callers_are_the_marked_lines(make_project, files, subject):
    (section,) = make_project(files).harness("graph", "callers", subject, "--json").json["sections"]
    listed = {(row["path"], row["line"]): row["status"] for row in section["results"] if "note" not in row}
    assert listed == {
        (path, number): mark[0].lower()
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if (mark := re.search("RESOLVED|POSSIBLE", line))
    }
