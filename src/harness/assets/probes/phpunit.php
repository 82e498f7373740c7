<?php
// Runs before each script of a gate's PHP: asks PHPUnit for a report, and has it leave out files.
call_user_func(function () {
    $folder = getenv('HARNESS_GATE_REPORTS');
    $words = isset($_SERVER['argv']) ? $_SERVER['argv'] : [];
    if (!$folder || !$words || !preg_match('/^phpunit(-[\d.]+)?(\.phar)?$/', basename($words[0]))) {
        return;
    }
    // A runner that these tests start is their own business.
    putenv('HARNESS_GATE_REPORTS');
    unset($_SERVER['HARNESS_GATE_REPORTS'], $_ENV['HARNESS_GATE_REPORTS']);
    $program = array_shift($words);
    // Stopping at a known failure would hide new ones.
    $words = preg_grep('/^--stop-on-/', $words, PREG_GREP_INVERT);

    // PHPUnit writes one report. Where the project asks for its own, a later step may need it.
    $settings = implode(array_map('file_get_contents', glob('phpunit*.xml*') ?: []));
    $hasReport = preg_grep('/^--log-junit/', $words) || preg_match('/<junit\b|type="junit"/', $settings);
    $options = $hasReport ? [] : ['--log-junit', $folder . '/phpunit-' . getmypid() . '.xml'];

    // A filter that leaves nothing can fail the run, so only a call of all tests gets one.
    $root = explode(PATH_SEPARATOR, getenv('HARNESS_GATE_FOLDERS'))[0];
    $classes = [];
    foreach (preg_grep('/\.php$/', explode("\n", (string) getenv('HARNESS_GATE_ONLY'))) as $file) {
        if (strpos((string) realpath("$root/$file"), getcwd() . DIRECTORY_SEPARATOR) === 0) {
            $classes[] = preg_quote(basename($file, '.php'), '/');
        }
    }
    if ($classes && !preg_grep('/^--(colors|testdox|no-coverage|verbose|fail-on-)/', $words, PREG_GREP_INVERT)) {
        array_push($options, '--filter', '/(' . implode('|', $classes) . ')::/');
    }
    $_SERVER['argv'] = $GLOBALS['argv'] = array_merge([$program], $options, $words);
    $_SERVER['argc'] = $GLOBALS['argc'] = count($_SERVER['argv']);
});
