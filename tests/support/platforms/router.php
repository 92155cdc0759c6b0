<?php
// Does for `php -S` what Apache or nginx would: validators on files, PATH_INFO, and rewriting.

function router_send_file(string $file): void
{
    $types = [
        'css' => 'text/css', 'gif' => 'image/gif', 'gz' => 'application/gzip', 'html' => 'text/html',
        'ico' => 'image/x-icon', 'jpg' => 'image/jpeg', 'js' => 'text/javascript', 'json' => 'application/json',
        'png' => 'image/png', 'svg' => 'image/svg+xml', 'ttf' => 'font/ttf', 'txt' => 'text/plain',
        'woff2' => 'font/woff2', 'xml' => 'application/xml',
    ];
    $tag = sprintf('"%x-%x"', filemtime($file), filesize($file));
    ini_set('default_charset', '');
    ini_set('default_mimetype', '');
    header("ETag: $tag");
    header('Last-Modified: ' . gmdate(DATE_RFC7231, filemtime($file)));
    $unchanged = isset($_SERVER['HTTP_IF_NONE_MATCH'])
        ? str_contains($_SERVER['HTTP_IF_NONE_MATCH'], $tag)
        : strtotime($_SERVER['HTTP_IF_MODIFIED_SINCE'] ?? '') >= filemtime($file);
    if ($unchanged) {
        http_response_code(304);
        return;
    }
    header('Content-Type: ' . ($types[pathinfo($file, PATHINFO_EXTENSION)] ?? 'application/octet-stream'));
    header('Content-Length: ' . filesize($file));
    readfile($file);
}

/** Answers the request, or returns true if the script in SCRIPT_FILENAME must. */
function router_route(string $root): bool
{
    $path = rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
    if (str_contains($path, '/.')) {
        return router_refuse(403, 'Forbidden');
    }
    if (str_ends_with($path, '/') && is_file("$root{$path}index.php")) {
        return router_choose($root, "{$path}index.php");
    }
    if (preg_match('~^(.+?\.php)(/.*)?$~', $path, $parts) && is_file($root . $parts[1])) {
        return router_choose($root, $parts[1], $parts[2] ?? '');
    }
    if (is_file($root . $path)) {
        router_send_file($root . $path);
        return false;
    }
    if (is_dir($root . $path)) {
        return router_refuse(403, 'Forbidden');
    }
    return getenv('SITE_REWRITES') ? router_choose($root, '/index.php') : router_refuse(404, 'Not Found');
}

function router_refuse(int $status, string $reason): bool
{
    http_response_code($status);
    echo "<!doctype html><title>$status $reason</title><h1>$reason</h1>";
    return false;
}

function router_choose(string $root, string $script, string $rest = ''): bool
{
    $_SERVER['SCRIPT_NAME'] = $script;
    $_SERVER['SCRIPT_FILENAME'] = $root . $script;
    $_SERVER['PHP_SELF'] = $script . $rest;
    // Links must name the relay's port, not this server's.
    $_SERVER['SERVER_PORT'] = explode(':', $_SERVER['HTTP_HOST'])[1] ?? '80';
    unset($_SERVER['PATH_INFO']);
    if ($rest !== '') {
        $_SERVER['PATH_INFO'] = $rest;
    }
    chdir(dirname($root . $script));
    return true;
}

// The applications expect to run in the global scope.
if (router_route($_SERVER['DOCUMENT_ROOT'])) {
    require $_SERVER['SCRIPT_FILENAME'];
}
