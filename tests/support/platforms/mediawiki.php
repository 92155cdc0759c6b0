<?php
// The editor of a MediaWiki site.

use MediaWiki\MediaWikiServices;
use Wikimedia\Timestamp\ConvertibleTimestamp;

require_once getenv('SITE_ROOT') . '/maintenance/Maintenance.php';

class ScriptedEditor extends Maintenance
{
    private MediaWikiServices $wiki;
    private User $editor;

    public function execute()
    {
        $job = json_decode(stream_get_contents(STDIN), true);
        $this->wiki = MediaWikiServices::getInstance();
        $this->editor = User::newFromName('Editor');
        RequestContext::getMain()->setUser($this->editor);
        $result = $this->{$job['verb']}($job);
        $this->settle();
        echo json_encode($result);
    }

    private function save(array $job): array
    {
        $urls = [];
        foreach ($job['pages'] as $given) {
            $title = Title::newFromText($given['title']);
            if (!$title->exists()) {
                ConvertibleTimestamp::setFakeTime($given['created'] ?? false);
            }
            $page = $this->wiki->getWikiPageFactory()->newFromTitle($title);
            $this->ok($page->doUserEditContent(new WikitextContent($given['text']), $this->editor, ''));
            DeferredUpdates::doUpdates();
            ConvertibleTimestamp::setFakeTime(false);
            $urls[] = $title->getCanonicalURL();
        }
        return $urls;
    }

    private function delete(array $job): void
    {
        $page = $this->wiki->getWikiPageFactory()->newFromTitle(Title::newFromText($job['title']));
        $this->ok($this->wiki->getDeletePageFactory()->newDeletePage($page, $this->editor)->deleteUnsafe('Outdated'));
    }

    private function move(array $job): string
    {
        $to = Title::newFromText($job['to']);
        $move = $this->wiki->getMovePageFactory()->newMovePage(Title::newFromText($job['title']), $to);
        $this->ok($move->move($this->editor, 'A better title'));
        return $to->getCanonicalURL();
    }

    private function upload(array $job): string
    {
        $file = $this->wiki->getRepoGroup()->getLocalRepo()->newFile(basename($job['file']));
        $this->ok($file->upload($job['file'], '', 'A picture.', 0, false, false, $this->editor));
        return $file->getCanonicalUrl();
    }

    private function night(array $job): void
    {
        ObjectCache::getInstance(CACHE_DB)->deleteObjectsExpiringBefore(wfTimestamp(TS_MW, time() + 2 * 86400));
    }

    /** Jobs run here and not during requests, so that a crawl does not change the site. */
    private function settle(): void
    {
        do {
            DeferredUpdates::doUpdates();
        } while ($this->wiki->getJobRunner()->run([])['jobs']);
    }

    private function ok(StatusValue $status): void
    {
        if (!$status->isOK()) {
            $this->fatalError((string)$status);
        }
    }
}

$maintClass = ScriptedEditor::class;
require_once RUN_MAINTENANCE_IF_MAIN;
