# Loaded into a gate's Ruby by RUBYOPT: has RSpec and minitest name their tests, and leave out files.
# It requires nothing, since a default gem that is loaded before Bundler can clash with the bundle's.
module HarnessProbe
  FOLDER = ENV["HARNESS_GATE_REPORTS"]
  ROOT = ENV.fetch("HARNESS_GATE_FOLDERS", "").split(File::PATH_SEPARATOR).first.to_s.tr("\\", "/")
  START = Dir.pwd
  ONLY = ENV.fetch("HARNESS_GATE_ONLY", "").split("\n").grep(/\.rb\z/).map { |file| File.basename(file) }

  class << self
    # A runner that these tests start is their own business.
    def claim
      ENV.delete("HARNESS_GATE_REPORTS")
    end

    # A part of the tests would miss any threshold of coverage.
    def wanted?(file)
      name = File.basename(file.to_s)
      ONLY.empty? || ONLY.include?(name) || defined?(::SimpleCov) || name !~ /_(spec|test)\.rb\z|\Atest_(?!helper)/
    end

    def line(status, file, titles, cause)
      path = file && File.expand_path(file, START).delete_prefix("#{ROOT}/")
      id = [path, *titles].map { |each| plain(each) }.reject(&:empty?).join("::")
      "#{status}\t#{id}\t#{plain(cause)[0, 1000]}\n"
    end

    # A message may be in any encoding, or in none.
    def plain(text)
      text.to_s.dup.force_encoding("UTF-8").scrub.split.join(" ")
    end

    def write(runner, lines)
      File.open(File.join(FOLDER, "#{runner}-#{Process.pid}.results"), "ab") { |file| file.write(lines.join) }
    end
  end

  module RSpecRunner
    def run_specs(groups)
      return super unless HarnessProbe.claim

      @configuration.force(fail_fast: false) # stopping at a known failure would hide new ones
      groups = groups.select { |group| HarnessProbe.wanted?(group.metadata[:file_path]) }
      examples = (@world.example_groups & groups).flat_map(&:descendants).flat_map(&:examples)
      super(groups).tap { HarnessProbe.write("rspec", examples.map { |each| harness_line(each) }) }
    end

    private

    def harness_line(example)
      result = example.execution_result
      ran = %i[passed failed].include?(result.status) && !@configuration.dry_run?
      groups = example.example_group.parent_groups.reverse
      titles = [*groups.map(&:description), example.description]
      cause = result.exception && "#{result.exception.class}: #{result.exception.message}"
      HarnessProbe.line(ran ? result.status : :skipped, groups.first.metadata[:file_path], titles, cause)
    end
  end

  module MinitestReporter
    def start
      @harness_lines = [] if HarnessProbe.claim
      super
    end

    def record(result)
      @harness_lines << harness_line(result) if @harness_lines
      super
    end

    def report
      HarnessProbe.write("minitest", @harness_lines.sort_by { |line| line.split("\t")[1] }) if @harness_lines
      super
    end

    def initialize(*)
      @harness_lines = nil
      super
    end

    private

    def harness_line(result)
      status = result.skipped? ? :skipped : result.passed? ? :passed : :failed
      # Before 5.11 the result is the test itself.
      group, place = result.respond_to?(:klass) ? [result.klass, result.source_location] : [result.class, nil]
      name = result.name.to_s.sub(/\Atest_\d{4}_/, "") # a spec's tests are numbered by their place
      HarnessProbe.line(status, place && place.first, [group, name], result.failure && result.failure.message)
    end
  end

  module MinitestSelection
    def runnable_methods
      super.select { |name| HarnessProbe.wanted?(Array(instance_method(name).source_location).first) }
    end
  end

  if FOLDER
    name_of = Module.instance_method(:name) # a class may define its own
    TracePoint.new(:end) do |point|
      case name_of.bind(point.self).call
      when "RSpec::Core::Runner" then point.self.prepend(RSpecRunner)
      when "Minitest::CompositeReporter" then point.self.prepend(MinitestReporter)
      when "Minitest::Test" then point.self.singleton_class.prepend(MinitestSelection) unless ONLY.empty?
      end
    end.enable
  end
end
