"""One small shop for each test runner: a test of `total`, one of `discount`, and one that is disabled."""

import json
import re
from dataclasses import dataclass

NODE_PACKAGES = ("mocha@12.0.3", "ava@8.6.0", "tape@5.12.0", "@playwright/test@1.66.1")
JARS = ("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar")


@dataclass(frozen=True)
class Sample:
    needs: tuple
    """Debian's packages, and after a colon what comes from elsewhere."""
    files: dict
    discount: str
    """The id of the test that expects 180."""
    disabling: tuple
    """The old and new text that disable it."""
    gate: str = ""
    """Where `init` cannot know how to run it without a network."""
    selects: bool = False

    def replaced(self, old, new):
        found = {path: text.replace(old, new) for path, text in self.files.items() if old in text}
        assert found, old
        return found

    @property
    def broken(self):
        return self.replaced("(100 - ", "(100 + ")

    @property
    def refactored(self):
        return self.replaced("(100 - ", "(50 + 50 - ")

    @property
    def suite(self):
        """The file that tests the discount."""
        return next(path for path, text in self.files.items() if re.search(r"\b180\b", text))


def _node(script, opening, check, name, **options):
    def suite(*tests):
        return f'{opening}\nimport * as shop from "../src/shop.js";\n' + "\n".join(tests) + "\n"

    def test(title, call, value, how=""):
        argument = "t" if check.startswith("t.") else ""
        return f'test{how}("{title}", async ({argument}) => {{ {check.format(f"shop.{call}", value)}; }});'

    files = {
        "package.json": json.dumps({"type": "module", "scripts": {"test": script}}),
        "src/shop.js": "export const total = (a, b) => a + b;\n"
        "export const discount = (price, percent) => (price * (100 - percent)) / 100;\n",
        "test/discount.test.js": suite(test("takes off", "discount(200, 10)", 180)),
        "test/total.test.js": suite(test("adds", "total(1, 2)", 3), test("later", "total(1, 2)", 4, ".skip")),
    }
    needs = ("conda:bun",) if "bun" in script else ("npm:runners",)
    return Sample(needs, files, name, ('test("takes off', 'test.skip("takes off'), **options)


_IN_FILE = "test/discount.test.js::takes off"
_MOCHA = ('import assert from "node:assert";\nconst test = it;', "assert.equal({}, {})", _IN_FILE)
_EXPECT = "expect({}).toBe({})"

_RUBY = {
    "lib/shop.rb": "module Shop\n  def self.total(a, b) = a + b\n"
    "  def self.discount(price, percent) = price * (100 - percent) / 100\nend\n"
}
_RSPEC = _RUBY | {
    "Gemfile": 'gem "rspec"\n',
    ".rspec": "--fail-fast --order random\n",
    "spec/discount_spec.rb": 'require "shop"\nRSpec.describe Shop do\n'
    '  it("takes off") { expect(Shop.discount(200, 10)).to eq 180 }\nend\n',
    "spec/total_spec.rb": 'require "shop"\nRSpec.describe Shop do\n'
    '  it("adds") { expect(Shop.total(1, 2)).to eq 3 }\n  xit("later") { raise }\nend\n',
}
_MINITEST = _RUBY | {
    "Gemfile": 'gem "minitest"\ngem "rake"\n',
    "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n',
    "test/discount_test.rb": 'require "minitest/autorun"\nrequire "shop"\ndescribe Shop do\n'
    '  it "takes off" do\n    assert_equal 180, Shop.discount(200, 10)\n  end\nend\n',
    "test/total_test.rb": 'require "minitest/autorun"\nrequire "shop"\nclass TotalTest < Minitest::Test\n'
    "  def test_adds = assert_equal(3, Shop.total(1, 2))\n  def test_later = skip\nend\n",
}

_PHP_SUITE = "<?php\nclass {}Test extends PHPUnit\\Framework\\TestCase {{\n{}\n}}\n"
_PHP = {
    "composer.json": '{"autoload": {"psr-4": {"": "src/"}}, "repositories": [{"packagist.org": false}]}',
    "phpunit.xml": '<phpunit bootstrap="vendor/autoload.php"><testsuites><testsuite name="all">'
    "<directory>tests</directory></testsuite></testsuites></phpunit>",
    "src/Shop.php": "<?php\nclass Shop {\n  static function total($a, $b) { return $a + $b; }\n"
    "  static function discount($price, $percent) { return $price * (100 - $percent) / 100; }\n}\n",
    "tests/DiscountTest.php": _PHP_SUITE.format(
        "Discount", "function testTakesOff() { $this->assertEquals(180, Shop::discount(200, 10)); }"
    ),
    "tests/TotalTest.php": _PHP_SUITE.format(
        "Total",
        "function testAdds() { Shop::total(1, 2); }\nfunction testLater() { $this->markTestSkipped(); }",
    ),
}

_JAVA_SUITE = "package shop;\nimport org.junit.*;\npublic class {}Test {{\n{}\n}}\n"
_JAVA = {
    "src/main/java/shop/Shop.java": "package shop;\nclass Shop {\n"
    "  static int total(int a, int b) { return a + b; }\n"
    "  static int discount(int price, int percent) { return price * (100 - percent) / 100; }\n}\n",
    "src/test/java/shop/DiscountTest.java": _JAVA_SUITE.format(
        "Discount", "@Test public void takesOff() { Assert.assertEquals(180, Shop.discount(200, 10)); }"
    ),
    "src/test/java/shop/TotalTest.java": _JAVA_SUITE.format(
        "Total",
        "@Test public void adds() { Assert.assertEquals(3, Shop.total(1, 2)); }\n"
        "@Ignore @Test public void later() {}",
    ),
}
_JAVA_NAMES = (
    "shop.DiscountTest::takesOff",
    ("@Test public void takesOff", "@Ignore @Test public void takesOff"),
)
_DEBIAN_PLUGINS = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}
_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version></dependency></dependencies><build><plugins>{
    "".join(
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        for name, version in _DEBIAN_PLUGINS.items()
    )
}</plugins></build></project>
"""

_C = {
    "src/shop.cc": "int total(int a, int b) { return a + b; }\n"
    "int discount(int price, int percent) { return price * (100 - percent) / 100; }\n"
}
_LISTS = """cmake_minimum_required(VERSION 3.20)
project(shop CXX)
add_library(shop src/shop.cc)
enable_testing()
"""
_CTEST = _C | {
    "CMakeLists.txt": _LISTS
    + "".join(
        f"add_executable({name} tests/{name}.cc)\ntarget_link_libraries({name} shop)\n"
        f"add_test({name} {name})\n"
        for name in ("total", "discount")
    )
    + "add_test(later false)\nset_tests_properties(later PROPERTIES DISABLED TRUE)\n",
    "tests/total.cc": "int total(int, int);\nint main() { return total(1, 2) != 3; }\n",
    "tests/discount.cc": "int discount(int, int);\nint main() { return discount(200, 10) != 180; }\n",
}
_GTEST_LISTS = (
    f"{_LISTS}find_package(GTest REQUIRED)\nadd_executable(unit tests/unit.cc)\n"
    "target_link_libraries(unit shop GTest::gtest_main)\n"
)
_GTEST = _C | {
    "CMakeLists.txt": f"{_GTEST_LISTS}add_test(unit unit)\n",
    "tests/unit.cc": "#include <gtest/gtest.h>\nint total(int, int);\nint discount(int, int);\n"
    "TEST(Shop, Adds) { EXPECT_EQ(3, total(1, 2)); }\nTEST(Shop, DISABLED_Later) {}\n"
    "TEST(Shop, TakesOff) { EXPECT_EQ(180, discount(200, 10)); }\n",
}
_GTEST_NEEDS = ("cmake", "g++", "libgtest-dev")

_RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn total(a: i32, b: i32) -> i32 { a + b }\n"
    "pub fn discount(price: i32, percent: i32) -> i32 { price * (100 - percent) / 100 }\n",
    "tests/all.rs": "#[test] fn takes_off() { assert_eq!(180, shop::discount(200, 10)); }\n"
    "#[test] fn adds() { assert_eq!(3, shop::total(1, 2)); }\n#[test] #[ignore] fn later() {}\n",
}

# The SDK holds the test platform and its logger, but no framework. This adapter stands in for one.
_ADAPTER = """\
using System;
using System.Collections.Generic;
using System.Linq;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

[FileExtension(".dll"), DefaultExecutorUri("executor://shop"), ExtensionUri("executor://shop")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(
    IEnumerable<string> files, IDiscoveryContext context, IMessageLogger log, ITestCaseDiscoverySink sink) {}
  public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<string> files, IRunContext context, IFrameworkHandle handle) {
    var filter = context.GetTestCaseFilter(new[] { "FullyQualifiedName" }, property => null);
    var suites = GetType().Assembly.GetTypes().Where(each => each.Name.EndsWith("Tests"));
    foreach (var method in suites.SelectMany(each => each.GetMethods()).Where(each => each.IsStatic)) {
      var name = $"Shops.{method.DeclaringType.Name}.{method.Name}";
      var test = new TestCase(name, new Uri("executor://shop"), files.First());
      if (filter != null && !filter.MatchTestCase(test, property => name)) continue;
      var outcome = method.IsDefined(typeof(ObsoleteAttribute), false) ? TestOutcome.Skipped
        : (bool)method.Invoke(null, null) ? TestOutcome.Passed : TestOutcome.Failed;
      handle.RecordResult(new TestResult(test) { Outcome = outcome });
    }
  }
}
"""
_DOTNET = {
    "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
    "src/Shop/Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>'
    "<TargetFramework>net10.0</TargetFramework></PropertyGroup></Project>",
    "src/Shop/Shop.cs": "public class Shop {\n  public static int Total(int a, int b) => a + b;\n"
    "  public static int Discount(int price, int percent) => price * (100 - percent) / 100;\n}\n",
    "tests/Shop.Tests/Shop.Tests.csproj": """<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
<TargetFramework>net10.0</TargetFramework><IsTestProject>true</IsTestProject>
<AssemblyName>Shop.TestAdapter</AssemblyName><GenerateDependencyFile>false</GenerateDependencyFile>
<GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles></PropertyGroup><ItemGroup>
<ProjectReference Include="../../src/Shop/Shop.csproj"/>
<Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll"/>
<Reference Include="$(MSBuildExtensionsPath)testhost.dll"/>
</ItemGroup></Project>""",
    "tests/Shop.Tests/Adapter.cs": _ADAPTER,
    "tests/Shop.Tests/DiscountTests.cs": "public class DiscountTests {\n"
    "  public static bool TakesOff() => Shop.Discount(200, 10) == 180;\n}\n",
    "tests/Shop.Tests/TotalTests.cs": "public class TotalTests {\n"
    "  public static bool Adds() => Shop.Total(1, 2) == 3;\n"
    "  [System.Obsolete] public static bool Later() => false;\n}\n",
}

SAMPLES = {
    "mocha": _node("mocha --bail", *_MOCHA, selects=True),
    "mocha in workers": _node("mocha --parallel --jobs 2 --reporter tap", *_MOCHA, selects=True),
    "mocha started anew": _node("mocha --expose-gc", *_MOCHA, selects=True),
    "ava": _node("ava --fail-fast", 'import test from "ava";', "t.is({}, {})", "discount::takes off"),
    "tape": _node("tape test/*.js", 'import test from "tape";', 't.equal({}, {}, "sum")', "takes off::sum"),
    "bun": _node("bun test", 'import { test, expect } from "bun:test";', _EXPECT, _IN_FILE),
    "playwright": _node(
        "playwright test -x",
        'import { test, expect } from "@playwright/test";',
        _EXPECT,
        _IN_FILE,
        selects=True,
    ),
    "rspec": Sample(
        ("ruby-bundler", "ruby-rspec"),
        _RSPEC,
        "spec/discount_spec.rb::Shop::takes off",
        ('it("takes', 'xit("takes'),
        selects=True,
    ),
    "minitest": Sample(
        ("ruby-bundler", "ruby-minitest", "rake"),
        _MINITEST,
        "test/discount_test.rb::Shop::takes off",
        ("    assert_equal 180", "    skip\n    assert_equal 180"),
        selects=True,
    ),
    "phpunit": Sample(
        ("composer", "phpunit"),
        _PHP,
        "tests/DiscountTest.php::DiscountTest::testTakesOff",
        ("$this->assertEquals(180", "$this->markTestSkipped(); $this->assertEquals(180"),
        selects=True,
    ),
    "surefire": Sample(
        (
            "maven",
            "junit4",
            "libsurefire-java",
            *(f"libmaven-{each}-plugin-java" for each in ("compiler", "resources")),
        ),
        _JAVA | {"pom.xml": _POM},
        *_JAVA_NAMES,
        gate="mvn -B --offline -Dmaven.repo.local=/usr/share/maven-repo test",
    ),
    "gradle": Sample(
        ("gradle", "junit4"),
        _JAVA
        | {
            "settings.gradle": "",
            "build.gradle": f"plugins {{ id 'java' }}\ndependencies {{ testImplementation files{JARS} }}\n",
        },
        *_JAVA_NAMES,
        gate="gradle --no-daemon --offline --console=plain test",
    ),
    "ctest": Sample(("cmake", "g++"), _CTEST, "discount", ("(later PROP", "(later discount PROP")),
    "gtest in ctest": Sample(_GTEST_NEEDS, _GTEST, "unit::Shop.TakesOff", ("TakesOff", "DISABLED_TakesOff")),
    "gtest discovered": Sample(
        _GTEST_NEEDS,
        _GTEST | {"CMakeLists.txt": f"{_GTEST_LISTS}include(GoogleTest)\ngtest_discover_tests(unit)\n"},
        "Shop.TakesOff",
        ("TakesOff", "DISABLED_TakesOff"),
    ),
    "dotnet": Sample(
        ("conda:dotnet-sdk",),
        _DOTNET,
        "tests/Shop.Tests/DiscountTests.cs::Shops.DiscountTests::TakesOff",
        ("public static bool TakesOff", "[System.Obsolete] public static bool TakesOff"),
        selects=True,
    ),
    "nextest": Sample(
        ("conda:cargo-nextest",),
        _RUST,
        "shop::all::takes_off",
        ("fn takes_off", "#[ignore] fn takes_off"),
        gate="cargo nextest run",
    ),
}
