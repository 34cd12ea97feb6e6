# `make generate` writes this file from tools/reference/russian.yaml.
definitions:
  freeze:
    description: Период, в который обновления не начинаются. Дата без времени означает
      полночь UTC в начале этого дня.
    properties:
      from:
        description: Начало периода, например `2027-12-24T00:00:00Z`.
      reason:
        description: Причина, для сообщений пулов.
      to:
        description: Конец периода.
  object:
    description: Объект в пространстве имён пула. Не может быть Secret.
    properties:
      apiVersion:
        description: Его версия API.
      kind:
        description: Его kind.
      name:
        description: Его имя.
  selector:
    description: Селектор меток Kubernetes. Пустой выбирает всё.
    properties:
      matchExpressions:
        description: Требования, которые должны выполняться все.
        items:
          properties:
            key:
              description: Метка.
            operator:
              description: '`In`, `NotIn`, `Exists` или `DoesNotExist`.'
            values:
              description: Значения для `In` и `NotIn`.
      matchLabels:
        description: Метки, которые должны присутствовать все, с этими значениями.
  step:
    description: Один шаг, ровно с одним из ключей `fields`, `exec`, `job`, `prometheus`,
      `analysisTemplate` и `apply`.
    properties:
      analysisTemplate:
        description: Анализ Argo Rollouts, который должен завершиться успешно.
        properties:
          annotations:
            description: Аннотации для AnalysisRun.
          args:
            description: Значения аргументов, по именам.
          clusterScope:
            description: Это ClusterAnalysisTemplate.
          labels:
            description: Лейблы для AnalysisRun, например тот, который ищет Argo Rollouts
              с `--instance-id`.
          name:
            description: AnalysisTemplate в пространстве имён пула.
      apply:
        description: Создаёт или обновляет объекты в пространстве имён пула. Их владельцем
          становится пул.
        properties:
          objects:
            description: Объекты Service, ConfigMap, PodDisruptionBudget, NetworkPolicy,
              PodMonitor или ServiceMonitor.
      exec:
        description: Команда в пробной песочнице, которая должна завершиться с кодом
          0.
        properties:
          command:
            description: Программа и её аргументы. Оболочка не добавляется.
          container:
            description: Контейнер, в котором выполняется команда.
      fields:
        description: Сравнения, которые должны выполняться все.
        items:
          properties:
            default:
              description: Значение отсутствующего поля.
            object:
              description: Другой объект для чтения, вместо `of`.
            of:
              description: '`Sandbox` или `Pool`.'
            operator:
              description: Один из `==`, `!=`, `<`, `<=`, `>` и `>=`.
            path:
              description: JSONPath. Если он находит несколько значений, условию должно
                отвечать каждое.
            value:
              description: Значение для сравнения.
            valueFrom:
              description: Второй путь для сравнения, вместо `value`.
              properties:
                default:
                  description: Как выше.
                object:
                  description: Как выше.
                of:
                  description: Как выше.
                path:
                  description: JSONPath, который находит одно значение.
      job:
        description: Job в пространстве имён пула, который должен успешно завершиться.
        properties:
          once:
            description: После успешного завершения больше не запускается для этого
              пула.
          spec:
            description: Поле spec для Job.
      name:
        description: Имя, которого нет у других шагов этапа.
      prometheus:
        description: Запрос, результат которого должен отвечать условию.
        properties:
          address:
            description: URL сервера.
          condition:
            description: Условие, которому должно отвечать каждое значение.
          count:
            description: Сколько измерений подряд должны отвечать условию.
          insecureSkipVerify:
            description: Принимать любой сертификат, как требуется для Prometheus
              в Deckhouse. `ca.crt` из Secret тогда не используется.
          interval:
            description: Время между измерениями.
          query:
            description: Запрос PromQL, который возвращает мгновенный вектор или скаляр.
          secretName:
            description: Secret с bearer-токеном `token`, сертификатом `ca.crt` или
              с обоими.
          secretNamespace:
            description: Пространство имён этого Secret.
      timeout:
        description: Сколько может длиться шаг.
properties:
  clusterName:
    description: Название кластера в уведомлениях и в выводе `images`.
  defaults:
    description: Ключи записи для всех пулов, где они не заданы. Допустимы `deletionPolicy`
      и ключи PoolPolicy, кроме `after` и `revision`.
  freezes:
    description: Периоды, в которые не начинается обновление ни одного пула.
  highAvailability:
    description: Запускать ли в Deckhouse две реплики оператора или одну.
  maxConcurrentReplacements:
    description: Сколько замен и пробных запусков может идти одновременно во всех
      пулах.
  monitoring:
    description: PrometheusRule и PodMonitor, которые создаются, если есть их CRD.
    properties:
      labels:
        description: Метки, которые добавляются к обоим объектам, если Prometheus
          выбирает по ним.
  notifications:
    description: Куда отправлять сообщения об обновлениях.
    items:
      properties:
        events:
          description: Любые из `Started`, `AwaitingApproval`, `Succeeded`, `Failed`
            и `RolledBack`.
        format:
          description: '`Slack` или `CloudEvents`.'
        pools:
          description: Только эти пулы, в виде `namespace/name`. Обе части могут содержать
            `*`.
        secretName:
          description: Secret в пространстве имён модуля с ключом `url` и, для CloudEvents,
            `signingKey`.
  pools:
    description: Пулы, за которыми следит модуль. Запись с именем пула важнее селектора,
      а более ранний селектор важнее более позднего.
    items:
      properties:
        adopt:
          description: Для управляемого пула. Взять под управление существующие пул
            и шаблон, если их не отслеживает Argo CD или Flux.
        after:
          description: Для управляемых и защищённых пулов, а также пулов с `git` или
            `argoCD`. Пул получает ревизию только после того, как её прошли другие.
          properties:
            approval:
              description: Ждать также `kubectl sandbox-rollout approve`.
            pools:
              description: Эти пулы, в виде `namespace/name` или `name` в том же пространстве
                имён. У управляемого пула они должны иметь тот же `template`.
            require:
              description: '`All` (все) или `Any` (любой из них).'
            soak:
              description: Сколько ждать после того, как они прошли ревизию.
        argoCD:
          description: Для наблюдаемых и защищённых пулов с `after`. Application в
            Argo CD, который синхронизируется после продвижения. Его состояние входит
            в состояние пула.
          properties:
            name:
              description: Его имя.
            namespace:
              description: Пространство имён Application.
            updates:
              description: Что задать в самом Application, если нет `git`.
              items:
                properties:
                  helmParameter:
                    description: Имя параметра Helm.
                  kustomizeImage:
                    description: Имя образа в манифестах, вместо `helmParameter`.
                  value:
                    description: 'Что записать: `Tag`, `ImageAndTag`, `Digest` или
                      `ImageAndDigest`.'
        beforeRoll:
          description: Шаги, которые выполняются до изменения шаблона управляемого
            или защищённого пула и до замены первой песочницы.
        canary:
          description: Для управляемых и защищённых пулов. Этапы, на которых часть
            заявок получает новую ревизию до изменения действующего шаблона.
          items:
            properties:
              duration:
                description: Наименьшая длительность этапа.
              minClaims:
                description: Сколько заявок должно получить новую ревизию на этом
                  этапе.
              steps:
                description: Шаги, которые выносят решение в конце этапа вместо встроенного
                  сравнения.
              timeout:
                description: Если за это время заявок слишком мало, обновление завершается
                  с причиной Inconclusive.
              weight:
                description: Доля тёплых заявок, от 1% до 100%.
        claimed:
          description: Что делать с выданными песочницами, которые работают на старой
            ревизии.
          properties:
            alertAfter:
              description: Поднимает алерт `SandboxClaimsOutdated`, если песочница
                остаётся устаревшей столько времени.
            mark:
              description: Ставит на их SandboxClaim лейбл `sandbox.deckhouse.io/outdated`.
            updateSuspended:
              description: Записывает в приостановленные песочницы текущую спецификацию
                пода, чтобы они возобновились на ней. Их снимки памяти становятся
                недействительными.
        deletionDelay:
          description: 'Через какое время после удаления записи удаляются блокировка
            и сохранённое состояние пула, а управляемый пул — и сам. При выключении
            модуля через `enabled: false` задержки нет.'
        deletionPolicy:
          description: Для управляемого пула. `Delete` или `Keep`. Что происходит
            с пулом и шаблоном, когда запись удалена или модуль отключён.
        freezes:
          description: Периоды, в которые не начинается обновление этого пула.
        git:
          description: Для наблюдаемых и защищённых пулов с `after`. Записывает в
            репозиторий образ, который прошёл предыдущую стадию.
          properties:
            author:
              description: Автор наших коммитов, если сервер требует известного ему
                автора.
              properties:
                email:
                  description: Адрес автора.
                name:
                  description: Имя автора.
            branch:
              description: Ветка, которая применяется к кластеру.
            pullRequest:
              description: Открывает pull request вместо записи в ветку.
              properties:
                provider:
                  description: '`GitHub`, `GitLab` или `Gitea`.'
                url:
                  description: Адрес его API.
            repo:
              description: 'Его адрес: HTTPS, HTTP, SSH или протокол Git.'
            secretName:
              description: Secret в пространстве имён модуля с ключами `username`
                и `password` или `identity` и `known_hosts`.
            updates:
              description: Значения, которые нужно изменить.
              items:
                properties:
                  file:
                    description: Путь к файлу YAML от корня репозитория.
                  key:
                    description: Ключ, который уже есть в файле, например `agent.image.tag`
                      или `containers[0].image`.
                  kustomizeImage:
                    description: Поле `name` элемента списка `images` в kustomization,
                      вместо `key`.
                  value:
                    description: 'Что записать: `Tag`, `ImageAndTag`, `Digest` или
                      `ImageAndDigest`.'
        lock:
          description: Блокировка.
          properties:
            blockClaims:
              description: API-сервер отклоняет новые заявки к пулу, пока в выкатке
                остаются устаревшие песочницы.
            secretName:
              description: Существующий Secret в пространстве имён пула, который получает
                аннотации вместо нашего `<pool>-lock`.
        mode:
          description: '`Roll` или `Observe`, чтобы блокировать и сообщать, но не
            заменять песочницы.'
        name:
          description: Имя SandboxWarmPool.
        namespace:
          description: Пространство имён пула, которое должно существовать. Вместе
            с `selector` сужает поиск.
        namespaceSelector:
          description: Ограничивает `selector` пространствами имён с этими метками.
        overrides:
          description: 'Для управляемого пула. Strategic merge patch поверх spec шаблона.
            `null` или `{$patch: delete}` удаляет ключ.'
        pin:
          description: Что, кроме текста шаблона, входит в ревизию управляемого или
            защищённого пула.
          properties:
            config:
              description: Даёт песочницам неизменяемую копию каждого ConfigMap и
                хранит резервную копию каждого Secret.
            images:
              description: Добавляет к каждому тегу дайджест образа, который загрузился
                при пробном запуске.
        prePull:
          description: После пробного запуска скачивает изменившиеся образы на узлы,
            где может работать шаблон.
          properties:
            minNodes:
              description: Обновление продолжается, когда образы есть на стольких
                узлах. Проценты округляются вверх.
            timeout:
              description: Оно продолжается и по истечении этого времени.
        preflight:
          description: Сначала проверяет ревизию на пробной песочнице.
          properties:
            claim:
              description: Получает пробную песочницу через настоящий SandboxClaim
                с этими полями.
              properties:
                additionalPodMetadata:
                  description: Что заявка добавляет к своему поду.
                  properties:
                    annotations:
                      description: Аннотации.
                    labels:
                      description: Лейблы.
                env:
                  description: Переменные заявки.
                  items:
                    properties:
                      containerName:
                        description: Контейнер, который её получит.
                      name:
                        description: Его имя.
                      value:
                        description: Её значение.
            enabled:
              description: Выполнять ли её. При `true` она выполняется и при первой
                установке, и для пула с `replicas`, равным 0.
            steps:
              description: Шаги, которые выполняются, когда пробная песочница готова.
        readinessGracePeriodSeconds:
          description: Для управляемого пула. Поле самого пула, не меньше 30. agent-sandbox
            заменяет песочницу, которая не готова дольше.
        replicas:
          description: 'Для управляемого пула. Не указывайте, если пул масштабирует
            HPA или KEDA: тогда текущее значение сохраняется.'
        revision:
          description: Для наблюдаемых и защищённых пулов. Пул заблокирован, пока
            его команда не применит эту ревизию.
        selector:
          description: Наблюдать за всеми пулами с этими метками, вместо `name`.
        strategy:
          description: Как заменяются члены пула.
          properties:
            blueGreen:
              description: Параметры `BlueGreen`.
              properties:
                approval:
                  description: Полный набор ждёт `approve`.
                keepPrevious:
                  description: Сколько старый набор остаётся доступным для заявок
                    в соседнем пуле. Без этого параметра старые члены удаляются при
                    переключении.
            maxAge:
              description: Свободные песочницы заменяются в последней четверти этого
                срока, без блокировки.
            maxSurge:
              description: Сколько устаревших песочниц можно отложить, пока запускаются
                их замены. Проценты округляются вверх.
            maxUnavailable:
              description: На сколько ниже `replicas` наши удаления могут опустить
                число готовых песочниц. Проценты округляются вниз. Не может быть 0
                одновременно с `maxSurge`.
            minReadySeconds:
              description: Сколько новая песочница должна оставаться в Ready, чтобы
                её учли.
            onFailure:
              description: '`Rollback` или `Halt`. Наблюдаемый пул всегда останавливается.'
            progressDeadlineSeconds:
              description: Сколько выкатка может не продвигаться, прежде чем перейдёт
                в Failed.
            type:
              description: '`Rolling` или `BlueGreen`: запустить рядом с пулом полный
                набор и переключиться на него за один шаг.'
        template:
          description: Ключ из `templates`. С ним пул управляемый. Без него пул наблюдаемый,
            или защищённый, если у него есть аннотация `sandbox.deckhouse.io/source-template`.
        templateName:
          description: Для управляемого пула. Имя SandboxTemplate. Пулам одного пространства
            имён с разными `overrides` или `after` нужны разные имена.
        trackConfig:
          description: Перезапускает пул, когда меняется ключ, который его шаблон
            читает из Secret или из незакреплённого ConfigMap.
        verify:
          description: Шаги после замены последней песочницы, до снятия блокировки.
        windows:
          description: Обновление начинается только в одном из этих окон.
          items:
            properties:
              days:
                description: Дни, в которые окно открывается, например `Mon` или `monday`.
              from:
                description: Время открытия окна, например `"22:00"`.
              timeZone:
                description: Часовой пояс, например `Europe/Berlin`.
              to:
                description: Время закрытия окна. Более раннее время относится к следующему
                  дню.
  required:
    description: Шаги для каждого пула. Выполняются первыми и не могут быть отключены.
    properties:
      beforeRoll:
        description: Шаги перед заменой.
      preflight:
        description: Шаги на временной песочнице.
        properties:
          steps:
            description: Список шагов.
      verify:
        description: Шаги после замены.
  restrictSteering:
    description: Требовать ли для `approve`, `promote` и `resume` одноимённый глагол
      RBAC на `poolrollouts`, помимо `patch`.
  shards:
    description: Дополнительные операторы при установке через Helm или Deckhouse.
      Каждый обслуживает пространства имён, у которых в лейбле `sandbox.deckhouse.io/shard`
      указано его имя.
  teams:
    description: Что команда может делать самостоятельно.
    properties:
      namespaceSelector:
        description: Пространства имён, где для защиты пула или PoolPolicy не нужна
          запись в настройках.
      prometheus:
        description: Серверы, к которым PoolPolicy может отправлять запросы.
        items:
          properties:
            address:
              description: URL сервера.
            insecureSkipVerify:
              description: Принимать любой сертификат.
            namespaceSelector:
              description: Пространства имён, политикам которых это разрешено.
            secretName:
              description: Secret в пространстве имён модуля с ключами `token`, `ca.crt`
                или обоими.
  templates:
    additionalProperties:
      properties:
        image:
          description: Меняет образ первого контейнера и всех остальных с тем же репозиторием.
          properties:
            container:
              description: Контейнер, который нужно изменить, вместо первого.
            digest:
              description: Дайджест в виде `sha256:…`.
            follow:
              description: Берёт тег и дайджест из реестра. Каждый новый образ становится
                ревизией, названной по тегу. Параметр `digest` приостанавливает отслеживание.
              properties:
                interval:
                  description: Как часто опрашивается реестр.
                secretName:
                  description: Secret для доступа к реестру в пространстве имён модуля.
                semver:
                  description: Отслеживает наибольший тег в этом диапазоне.
                tag:
                  description: Отслеживает дайджест одного этого тега, вместо `semver`.
            pullPolicy:
              description: '`Always`, `IfNotPresent` или `Never`.'
            repository:
              description: Имя образа без тега и дайджеста.
            tag:
              description: Тег, в кавычках. Дайджест, указанный в spec, при этом удаляется.
        revision:
          description: Имя ревизии. Записывается в `TEMPLATE_REVISION` первого контейнера
            и всех, где эта переменная объявлена. Любое другое изменение содержимого
            тоже даёт новую ревизию.
        spec:
          description: Поле spec для SandboxTemplate, без изменений. Можно указать
            и SandboxTemplate целиком.
    description: Из чего собираются управляемые пулы, по именам.
