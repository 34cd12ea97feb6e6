# `make generate` writes this file from tools/reference/russian.yaml.
definitions:
  freeze:
    description: ""
    properties:
      from:
        description: ""
      reason:
        description: ""
      to:
        description: ""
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
    description: Одна проверка, ровно с одним из `fields`, `exec`, `job`, `prometheus`
      и `analysisTemplate`.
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
  freezes:
    description: ""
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
    description: ""
    items:
      properties:
        events:
          description: ""
        format:
          description: ""
        pools:
          description: ""
        secretName:
          description: ""
  pools:
    description: Пулы, за которыми следит модуль. Запись с именем пула важнее селектора,
      а более ранний селектор важнее более позднего.
    items:
      properties:
        adopt:
          description: Для управляемого пула. Взять под управление существующие пул
            и шаблон, если их не отслеживает Argo CD или Flux.
        after:
          description: Для управляемых и защищённых пулов. Пул получает ревизию только
            после того, как её прошли другие.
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
        beforeRoll:
          description: Шаги до изменения управляемого шаблона и до замены первой песочницы.
        canary:
          description: ""
          items:
            properties:
              duration:
                description: ""
              minClaims:
                description: ""
              steps:
                description: ""
              timeout:
                description: ""
              weight:
                description: ""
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
          description: 'Для управляемых. Через какое время после удаления записи удаляется
            пул. При выключении модуля через `enabled: false` задержки нет.'
        deletionPolicy:
          description: Для управляемого пула. `Delete` или `Keep`. Что происходит
            с пулом и шаблоном, когда запись удалена или модуль отключён.
        freezes:
          description: ""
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
          description: Темп выкатки.
          properties:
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
        template:
          description: Ключ из `templates`. С ним пул управляемый, без него наблюдаемый.
        templateName:
          description: Для управляемого пула. Имя SandboxTemplate. Пулам одного пространства
            имён с разными `overrides` или `after` нужны разные имена.
        trackConfig:
          description: Перезапускает пул, начиная с пробного запуска, когда меняются
            данные Secret или ConfigMap, которые читает его шаблон.
        verify:
          description: Шаги после замены последней песочницы, до снятия блокировки.
        windows:
          description: ""
          items:
            properties:
              days:
                description: ""
              from:
                description: ""
              timeZone:
                description: ""
              to:
                description: ""
  restrictSteering:
    description: Требовать ли для `approve`, `promote` и `resume` одноимённый глагол
      RBAC на `poolrollouts`, помимо `patch`.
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
